// Numbers and constant expressions.
#include <ctype.h>
#include <stdlib.h>

#include "exec/sim/ptx/reader.h"

bool reader_sees_literal(const Reader *reader) {
  return reader->kind == TOKEN_NUMBER || reader_sees(reader, "-") || reader_sees(reader, "~") ||
         reader_sees(reader, "(") || reader_sees(reader, "WARP_SZ");
}

static int radix_letter(const Reader *reader) {
  return reader->token[0] == '0' ? tolower((unsigned char)reader->token[1]) : 0;
}

static bool sees_real(const Reader *reader) {
  const int letter = radix_letter(reader);
  return reader->kind == TOKEN_NUMBER &&
         (letter == 'f' || letter == 'd' || (letter != 'x' && strpbrk(reader->token, ".eE")));
}

// real = "0f" hex | "0d" hex | decimal
static uint64_t read_real(Reader *reader, Type type, bool negative) {
  const int letter = radix_letter(reader);
  const bool is_hex = letter == 'f' || letter == 'd';
  char *end;
  uint64_t bits =
      is_hex ? strtoull(reader->token + 2, &end, 16) : f64_bits(strtod(reader->token, &end));
  if (*end) reader_fail(reader, "`%.60s` is no number", reader->token);
  reader_advance(reader);
  const bool single = type == TYPE_F32 || (letter == 'f' && type != TYPE_F64);
  if (single && letter != 'f') bits = f32_bits((float)f64_of(bits));
  if (!single && letter == 'f') bits = f64_bits(f32_of(bits));
  return bits ^ (uint64_t)negative << (single ? 31 : 63);
}

static uint64_t read_expression(Reader *reader, int level);

// unary = ("-" | "~") unary | "(" expression ")" | "WARP_SZ" | integer
static uint64_t read_unary(Reader *reader) {
  reader_descend(reader);
  uint64_t value = WARP_LANES;
  if (reader_accept(reader, "-")) {
    value = 0 - read_unary(reader);
  } else if (reader_accept(reader, "~")) {
    value = ~read_unary(reader);
  } else if (reader_accept(reader, "(")) {
    value = read_expression(reader, 0);
    reader_expect(reader, ")");
  } else if (!reader_accept(reader, "WARP_SZ")) {
    char *end;
    const bool binary = radix_letter(reader) == 'b';
    value = strtoull(reader->token + (binary ? 2 : 0), &end, binary ? 2 : 0);
    if (reader->kind != TOKEN_NUMBER || end[*end == 'U'])
      reader_fail(reader, "expected an integer, found `%.60s`", reader->token);
    reader_advance(reader);
  }
  reader->nesting--;
  return value;
}

static int level_of(const Reader *reader) {
  static const struct {
    const char *mark;
    int level;
  } OPERATORS[] = {{"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4},
                   {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}};
  for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
    if (reader_sees(reader, OPERATORS[i].mark)) return OPERATORS[i].level;
  }
  return 0;
}

static uint64_t apply(Reader *reader, char mark, uint64_t left, uint64_t right) {
  switch (mark) {
    case '|': return left | right;
    case '^': return left ^ right;
    case '&': return left & right;
    case '<': return left << (right & 63);
    case '>': return (uint64_t)((int64_t)left >> (right & 63));
    case '+': return left + right;
    case '-': return left - right;
    case '*': return left * right;
    default:
      if (!right) reader_fail(reader, "it divides by zero");
      return right == ~0ULL ? 0 - left : (uint64_t)((int64_t)left / (int64_t)right);
  }
}

// Applies the operators that bind more tightly than `level`.
static uint64_t read_rest(Reader *reader, uint64_t value, int level) {
  for (int next = level_of(reader); next > level; next = level_of(reader)) {
    const char mark = *reader->token;
    reader_advance(reader);
    value = apply(reader, mark, value, read_expression(reader, next));
  }
  return value;
}

// expression = unary (operator unary)*
static uint64_t read_expression(Reader *reader, int level) {
  return read_rest(reader, read_unary(reader), level);
}

uint64_t reader_literal(Reader *reader, Type type) {
  const bool negative = reader_accept(reader, "-");
  if (sees_real(reader)) return read_real(reader, type, negative);
  const uint64_t first = read_unary(reader);
  return read_rest(reader, negative ? 0 - first : first, 0);
}

uint32_t reader_size(Reader *reader, uint32_t limit) {
  const uint64_t size = read_unary(reader);
  if (size > limit) reader_fail(reader, "%llu is too large", (unsigned long long)size);
  return (uint32_t)size;
}
