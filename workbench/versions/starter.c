#include "versions/starter.h"

#include <string.h>

#include "workspace/names.h"

typedef struct {
  Arena *arena;
  const Op *op;
  const char *threads, *thread;  // the tiling field, and the kernel's index
  Json *lets;
  Strings headers;
  Strings parameters;
  Strings counts;  // the lets that hold each output's number of elements
  Text body;
} Writer;

static const char *free_name(Arena *arena, const Workspace *workspace, const Op *op) {
  const Entries entries = names_list(arena, workspace);
  Strings taken = {0};
  EACH (entry, entries) LIST_PUSH(arena, taken, entry->name);
  const char *name = str_format(arena, "%.48s_simple", op->name);
  for (int i = 2; strings_contain(taken, name); i++)
    name = str_format(arena, "%.48s_simple%d", op->name, i);
  return name;
}

static const char *unused_name(Arena *arena, const Op *op, const char *name) {
  while (op_has_name(op, name)) name = str_format(arena, "%s_", name);
  return name;
}

static const char *add_let(Writer *writer, const char *name, const char *expression) {
  name = unused_name(writer->arena, writer->op, name);
  json_set_string(writer->lets, name, expression);
  return name;
}

static bool has_fixed_dtype(const Op *op, const Json *tensor, Dtype *dtype) {
  const char *text = json_get_text(tensor, "dtype");
  return !op_has_name(op, text) && dtype_parse(text, dtype);
}

static const char *element_type(Writer *writer, const Json *tensor) {
  Arena *arena = writer->arena;
  const char *text = json_get_text(tensor, "dtype");
  Dtype dtype;
  if (has_fixed_dtype(writer->op, tensor, &dtype)) {
    const char *header = dtype_traits(dtype)->cuda_header;
    if (header) strings_add(arena, &writer->headers, header);
    return dtype_traits(dtype)->cuda_type;
  }
  if (!op_has_name(writer->op, text))
    text = add_let(writer, str_format(arena, "%s_type", json_key(tensor)), text);
  return str_format(arena, "cfg::%s", text);
}

static const char *join_expressions(Arena *arena, const Json *array, const char *separator,
                                    bool bracketed) {
  Strings parts = {0};
  JSON_EACH (item, array) {
    const char *text = json_display(arena, item);
    const bool plain = !bracketed || str_is_identifier(text) || json_is_int(item);
    LIST_PUSH(arena, parts, plain ? text : str_format(arena, "(%s)", text));
  }
  return str_join(arena, parts, separator);
}

static bool names_a_narrow_dtype(const Writer *writer) {
  const char *op = json_print(writer->arena, writer->op->json);
  for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    if (dtype_traits(dtype)->bits < 8 && strstr(op, dtype_name(dtype))) return true;
  }
  return false;
}

// In items of the pointer's type, of which one holds two elements of four bits.
static const char *count_expression(const Writer *writer, const Json *tensor) {
  Arena *arena = writer->arena;
  const Json *shape = json_get(tensor, "shape");
  const char *count = json_count(shape) ? join_expressions(arena, shape, " * ", true) : "1";
  Dtype dtype;
  if (has_fixed_dtype(writer->op, tensor, &dtype)) {
    if (dtype_traits(dtype)->bits < 8) count = str_format(arena, "%s / 2", count);
  } else if (names_a_narrow_dtype(writer)) {
    count = str_format(arena, "%s * min(bits(%s), 8) / 8", count, json_get_text(tensor, "dtype"));
  }
  const Json *when = json_get(tensor, "when");
  return when ? str_format(arena, "(%s) ? %s : 0", json_display(arena, when), count) : count;
}

// Whatever the op's author wrote stays within the comment.
static const char *one_line(Arena *arena, const char *text) {
  char *line = str_copy(arena, text);
  for (char *c = line; (c = strpbrk(c, "\n\r\\")); c++) *c = ' ';
  return line;
}

static const char *describe(Arena *arena, const Json *tensor) {
  Text text = text_open(arena);
  text_printf(&text, "%s [%s]", json_get_text(tensor, "role"),
              join_expressions(arena, json_get(tensor, "shape"), ", ", false));
  if (json_get(tensor, "layout")) {
    text_printf(&text, ", strides [%s]",
                join_expressions(arena, json_get(tensor, "layout"), ", ", false));
  }
  if (json_get(tensor, "when"))
    text_printf(&text, "; null unless %s", json_display(arena, json_get(tensor, "when")));
  return one_line(arena, text.data);
}

static void add_tensor(Writer *writer, const Json *tensor) {
  Arena *arena = writer->arena;
  const char *name = json_key(tensor);
  const char *type = element_type(writer, tensor);
  const bool is_input = str_equal(json_get_text(tensor, "role"), "in");
  LIST_PUSH(arena, writer->parameters,
            str_format(arena, "    %s%s *__restrict__ %s%s  // %s", is_input ? "const " : "", type,
                       name, json_next(tensor) ? "," : "", describe(arena, tensor)));
  if (is_input) return;
  const char *count =
      add_let(writer, str_format(arena, "%s_count", name), count_expression(writer, tensor));
  LIST_PUSH(arena, writer->counts, count);
  const bool is_built_in = !str_starts(type, "cfg::") && !str_starts(type, "__");
  text_printf(&writer->body, "  if (%s < cfg::%s) %s[%s] = %s;\n", writer->thread, count, name,
              writer->thread, is_built_in ? "0" : str_format(arena, "%s()", type));
}

static const char *write_source(const Writer *writer, const char *name) {
  Arena *arena = writer->arena;
  const char *summary = json_get_text(writer->op->json, "summary");
  Strings constants = {0};
  EACH (param, writer->op->params) LIST_PUSH(arena, constants, param->name);
  JSON_EACH (let, json_get(writer->op->json, "let")) LIST_PUSH(arena, constants, json_key(let));

  Text source = text_open(arena);
  text_printf(&source, "// %s\n", one_line(arena, summary ? summary : writer->op->name));
  if (constants.count) {
    text_printf(&source, "// Compile-time constants in cfg:: are the tiling, the lets, and: %s.\n",
                str_join(arena, constants, ", "));
  }
  EACH (header, writer->headers) text_printf(&source, "#include <%s>\n", *header);
  text_printf(&source, "\nextern \"C\" __global__ void __launch_bounds__(cfg::%s) %s(\n%s\n) {\n",
              writer->threads, name, str_join(arena, writer->parameters, "\n"));
  text_printf(&source,
              "  const long long %s = (long long)blockIdx.x * blockDim.x + threadIdx.x;\n"
              "  // Compute each output in place of its zero.\n%s}\n",
              writer->thread, writer->body.data);
  return source.data;
}

static void write_stage(const Writer *writer, const char *name, Json *stage) {
  Arena *arena = writer->arena;
  const char *most = "1";
  EACH (count, writer->counts) most = str_format(arena, "max(%s, %s)", *count, most);
  json_set_string(stage, "kernel", name);
  json_push(json_set_array(stage, "grid"),
            json_string(arena, str_format(arena, "ceil_div(%s, %s)", most, writer->threads)));
  json_push(json_set_array(stage, "block"), json_string(arena, writer->threads));
  Json *args = json_set_array(stage, "args");
  JSON_EACH (tensor, json_get(writer->op->json, "tensors"))
    json_push(args, json_string(arena, json_key(tensor)));
}

Starter starter_make(Arena *arena, const Workspace *workspace, const Op *op) {
  enum { FEWEST_THREADS = 128, DEFAULT_THREADS = 256, MOST_THREADS = 512 };
  const char *name = free_name(arena, workspace, op);
  Json *definition = json_object(arena);
  json_set_int(definition, "format", PLAN_FORMAT);
  json_set_string(definition, "name", name);
  json_set_string(definition, "op", op->name);
  json_set_string(definition, "summary", "One thread per element of the output.");
  const char *threads_field = unused_name(arena, op, "block_threads");
  Json *field = json_set_object(json_set_object(definition, "tiling"), threads_field);
  json_set_int(field, "default", DEFAULT_THREADS);
  Json *values = json_set_array(field, "values");
  for (int threads = FEWEST_THREADS; threads <= MOST_THREADS; threads *= 2)
    json_push(values, json_int(arena, threads));

  Writer writer = {arena,
                   op,
                   threads_field,
                   unused_name(arena, op, "thread"),
                   json_set_object(definition, "let"),
                   .body = text_open(arena)};
  JSON_EACH (tensor, json_get(op->json, "tensors")) add_tensor(&writer, tensor);
  write_stage(&writer, name, json_push_object(json_set_array(definition, "stages")));
  return (Starter){name, definition, write_source(&writer, name)};
}

void starter_add_drafts(Arena *arena, const Op *op, const Starter *starter, Workspace *workspace) {
  LIST_PUSH(
      arena, workspace->drafts,
      (Draft){str_format(arena, "kernels/%s/%s.cu", op->name, starter->name), starter->source});
  LIST_PUSH(arena, workspace->drafts,
            (Draft){str_format(arena, "plans/%s/%s.json", op->name, starter->name),
                    json_pretty(arena, starter->definition)});
}

// clang-format off
const Member STARTER_SHAPE[] = {
    MEMBER(Starter, definition, MEMBER_OBJECT, 0, "The plan, to give to `propose`"),
    MEMBER(Starter, source, MEMBER_TEXT, 0, "Its kernel, which compiles and writes zeros"),
    {0},
};
// clang-format on
