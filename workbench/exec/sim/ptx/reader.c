// The top level of a PTX module.
#include "exec/sim/ptx/reader.h"

enum { FRAME_ALIGNMENT = 128 };

// A function may be declared before it is defined. Calls then know it by its first number.
static void settle_function(Reader *reader, const char *text) {
  Ptx *ptx = reader->ptx;
  const Name *earlier = scope_find(reader, reader->scope->outer, text);
  if (earlier && earlier->kind == NAME_FUNCTION) {
    if (ptx->functions.items[earlier->value].defined)
      reader_fail(reader, "`%.60s` is defined already", text);
    ptx->functions.items[earlier->value] = ptx->functions.items[--ptx->functions.count];
    reader->function = (int)earlier->value;
    return;
  }
  const Scope *own = reader->scope;
  reader->scope = own->outer;
  scope_declare(reader, text, NAME_FUNCTION, (uint32_t)reader->function);
  reader->scope = own;
}

// extent = n ("," n ("," n)?)?
static void read_extent(Reader *reader, uint32_t extent[3]) {
  enum { MOST = 1 << 16 };
  extent[0] = reader_size(reader, MOST);
  for (int i = 1; i < 3; i++)
    extent[i] = reader_accept(reader, ",") ? reader_size(reader, MOST) : 1;
}

// Whoever launches the kernel applies these.
static void read_attributes(Reader *reader) {
  while (reader->kind != TOKEN_END && !reader_sees(reader, "{") && !reader_sees(reader, ";")) {
    reader_function(reader)->bounds_registers |=
        reader_sees(reader, ".maxnreg") || reader_sees(reader, ".minnctapersm");
    if (reader_sees(reader, ".pragma")) {
      reader_skip_past(reader, ";");
    } else if (reader_accept(reader, ".maxntid") || reader_accept(reader, ".reqntid")) {
      read_extent(reader, reader_function(reader)->most_threads);
    } else if (reader_accept(reader, ".reqnctapercluster")) {
      read_extent(reader, reader_function(reader)->cluster);
    } else {
      reader_advance(reader);
    }
  }
}

// function = (".entry" | ".func") parameters name parameters attributes (block | ";")
static void read_function(Reader *reader, bool is_kernel) {
  Ptx *ptx = reader->ptx;
  const Scope *outer = reader->scope;
  Scope *scope = NEW(reader->scratch, Scope);
  scope->outer = outer;
  reader->scope = scope;
  reader->frame_top = 0;
  reader->function = (int)ptx->functions.count;
  LIST_PUSH(reader->arena, ptx->functions,
            (Function){.is_kernel = is_kernel,
                       .first_register = is_kernel ? 0 : ptx->function_registers});
  Function *function = reader_function(reader);
  function->results = read_parameters(reader);
  function->name = reader_word(reader, reader->arena);
  function->parameters = read_parameters(reader);
  settle_function(reader, function->name);
  read_attributes(reader);

  function = reader_function(reader);
  if (!reader_accept(reader, ";")) {
    read_body(reader);
    registers_compact(ptx, function, reader->arena, reader->scratch);
    function->defined = true;
    if (!is_kernel) ptx->function_registers += function->register_count;
  }
  if (!is_kernel || ptx->functions.count > 1) {
    function->frame_bytes =
        (function->frame_bytes + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
  }
  reader->scope = outer;
  reader->function = -1;
}

// file = n string ("," n)*
static void read_file_name(Reader *reader) {
  const int number = (int)reader_size(reader, INT32_MAX);
  if (reader->kind != TOKEN_STRING) reader_fail(reader, "`.file` lacks its name");
  const char *path = str_sanitize(reader->arena, reader->token + 1, strlen(reader->token) - 2);
  LIST_PUSH(reader->arena, reader->ptx->files,
            (SourceName){number, path + strspn(path, "/"), path});
  reader_advance(reader);
  while (reader_accept(reader, ",")) reader_advance(reader);
}

static void read_directive(Reader *reader) {
  const bool external = reader_accept(reader, ".extern");
  while (reader_accept(reader, ".visible") || reader_accept(reader, ".weak") ||
         reader_accept(reader, ".common")) {
  }
  if (reader_accept(reader, ".version") || reader_accept(reader, ".target")) {
    do {
      reader_advance(reader);
    } while (reader_accept(reader, ","));
  } else if (reader_accept(reader, ".address_size")) {
    reader_expect(reader, "64");
  } else if (reader_accept(reader, ".file")) {
    read_file_name(reader);
  } else if (reader_accept(reader, ".section")) {
    reader_skip_past(reader, "}");
  } else if (reader_accept(reader, ".pragma")) {
    reader_skip_past(reader, ";");
  } else if (reader_accept(reader, ".entry")) {
    read_function(reader, true);
  } else if (reader_accept(reader, ".func")) {
    read_function(reader, false);
  } else if (reader_sees_variable(reader)) {
    read_variables(reader, external);
  } else {
    reader_fail(reader, "`%.60s` is not simulated", reader->token);
  }
}

static bool read_module(Reader *reader) {
  if (setjmp(reader->failure)) return false;
  LIST_PUSH(reader->arena, reader->ptx->constants, 0);
  reader_advance(reader);
  while (reader->kind != TOKEN_END) read_directive(reader);
  return true;
}

Ptx *ptx_read(Arena *arena, const char *text, size_t length, Error *error) {
  SCRATCH(scratch);
  Reader *reader = NEW(scratch, Reader);
  reader->arena = arena;
  reader->scratch = scratch;
  reader->ptx = NEW(arena, Ptx);
  reader->error = error;
  reader->at = text;
  reader->end = text + length;
  reader->line = 1;
  reader->scope = NEW(scratch, Scope);
  reader->function = -1;
  return read_module(reader) ? reader->ptx : NULL;
}
