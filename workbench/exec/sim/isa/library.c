#include "exec/sim/isa/library.h"

#include <stdio.h>
#include <stdlib.h>

#include "exec/sim/access.h"

enum { MAX_STRING = 4096, MAX_PRINTED_BYTES = 1 << 20, MAX_WIDTH = 999 };

typedef struct {
  Warp *warp;
  int lane;
  Arena *arena;
  uint64_t next;  // the address of printf's next argument
} Caller;

// Zero where there is no memory: printing is for finding faults, and should not add one.
static unsigned char peek(const Caller *caller, uint64_t address) {
  const Warp *warp = caller->warp;
  const Region *region = space_region(warp->machine->space, address);
  if (region && region->visible && region_holds(region, address, 1))
    return region->data[address - region->address];
  if (address - LOCAL_BASE < warp->local_bytes)
    return warp->local[(size_t)caller->lane * warp->local_bytes + (address - LOCAL_BASE)];
  const uint64_t offset = address - shared_address(warp->block, 0);
  return offset < grid_of(warp)->shared_end ? warp->block->shared[offset] : 0;
}

static const char *read_string(const Caller *caller, uint64_t address) {
  char bytes[MAX_STRING];
  size_t length = 0;
  for (; length < MAX_STRING && peek(caller, address + length); length++)
    bytes[length] = (char)peek(caller, address + length);
  return str_sanitize(caller->arena, bytes, length);
}

static uint64_t next_argument(Caller *caller, uint64_t bytes) {
  caller->next = (caller->next + bytes - 1) / bytes * bytes;
  uint64_t value = 0;
  for (uint64_t i = 0; i < bytes; i++) value |= (uint64_t)peek(caller, caller->next++) << 8 * i;
  return value;
}

static void read_width(Caller *caller, const char **format, Text *specification) {
  const bool given = **format == '*';
  const size_t digits = strspn(*format, "0123456789");
  if (!given && !digits) return;
  const long width = given ? (int32_t)next_argument(caller, 4) : strtol(*format, NULL, 10);
  *format += given ? 1 : digits;
  text_printf(specification, "%ld", MAX_OF(-MAX_WIDTH, MIN_OF(width, MAX_WIDTH)));
}

// The host's printf sees only specifications that are put together here, from checked parts.
static const char *print_conversion(Caller *caller, const char *format, Text *out) {
  Text specification = text_open(caller->arena);
  const size_t flags = 1 + strspn(format + 1, "-+ #0");
  text_append_bytes(&specification, format, flags);
  format += flags;
  read_width(caller, &format, &specification);
  if (*format == '.') {
    text_append_bytes(&specification, format++, 1);
    read_width(caller, &format, &specification);
  }
  const size_t sizes = strspn(format, "hlzjt");
  const bool wide = sizes && *format != 'h';
  const char letter = format[sizes];
  if (!letter) return format + sizes;

  if (strchr("diouxX", letter)) {
    const uint64_t value = next_argument(caller, wide ? 8 : 4);
    const bool extends = !wide && (letter == 'd' || letter == 'i');
    text_printf(&specification, "ll%c", letter);
    text_printf(out, specification.data,
                (long long)(extends ? type_extend(TYPE_S32, value) : value));
  } else if (strchr("eEfFgGaA", letter)) {
    text_printf(&specification, "%c", letter);
    text_printf(out, specification.data, f64_of(next_argument(caller, 8)));
  } else if (letter == 's') {
    text_append(&specification, "s");
    text_printf(out, specification.data, read_string(caller, next_argument(caller, 8)));
  } else if (letter == 'p') {
    text_printf(out, "0x%llx", (unsigned long long)next_argument(caller, 8));
  } else {
    text_printf(out, "%c", letter == 'c' ? (char)next_argument(caller, 4) : letter);
  }
  return format + sizes + 1;
}

static void print(Caller *caller, uint64_t format_address) {
  Text out = text_open(caller->arena);
  for (const char *format = read_string(caller, format_address); *format;) {
    if (*format == '%') {
      format = print_conversion(caller, format, &out);
    } else {
      text_append_bytes(&out, format++, 1);
    }
  }
  caller->warp->machine->printed_bytes += fwrite(out.data, 1, out.length, stdout) + 1;
}

uint64_t library_call(Warp *warp, const Instruction *in, int lane, const char *name,
                      const uint64_t arguments[MAX_LIBRARY_ARGUMENTS]) {
  Caller caller = {warp, lane, report_arena(warp), arguments[1]};
  if (str_equal(name, "__assertfail")) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "assert", "fails the assertion `%.300s`",
              read_string(&caller, arguments[0]));
  }
  if (!str_equal(name, "vprintf")) {
    warp_fail(warp, in, lane, VERDICT_UNSUPPORTED, "instruction",
              "calls `%.100s`, which the simulator does not have; check it on a GPU", name);
  }
  if (warp->machine->printed_bytes > MAX_PRINTED_BYTES) return 0;
  caller.arena = arena_open();
  print(&caller, arguments[0]);
  arena_close(caller.arena);
  return 0;
}
