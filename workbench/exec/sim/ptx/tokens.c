// Cutting PTX into tokens.
#include <ctype.h>

#include "exec/sim/ptx/reader.h"

void reader_fail(Reader *reader, const char *format, ...) {
  Text text = text_open(reader->scratch);
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&text, format, arguments);
  va_end(arguments);
  error_set(reader->error, ERROR_BAD_INPUT, "line %d of the PTX: %s", reader->line,
            str_sanitize(reader->scratch, text.data, text.length));
  longjmp(reader->failure, 1);
}

static char ahead(const Reader *reader, size_t distance) {
  if ((size_t)(reader->end - reader->at) <= distance) return '\0';
  return reader->at[distance];
}

static bool starts_with(const Reader *reader, const char pair[2]) {
  return ahead(reader, 0) == pair[0] && ahead(reader, 1) == pair[1];
}

static void skip_space(Reader *reader) {
  while (reader->at < reader->end) {
    if (starts_with(reader, "//") || *reader->at == '#') {
      while (reader->at < reader->end && *reader->at != '\n') reader->at++;
    } else if (starts_with(reader, "/*")) {
      for (reader->at += 2; !starts_with(reader, "*/"); reader->at++) {
        if (reader->at == reader->end) reader_fail(reader, "a comment does not end");
        reader->line += *reader->at == '\n';
      }
      reader->at += 2;
    } else if (isspace((unsigned char)*reader->at)) {
      reader->line += *reader->at++ == '\n';
    } else {
      return;
    }
  }
}

static bool is_name_char(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

// A word takes its dotted parts with it, as in "ld.shared::cta.f32". A directive does not.
static size_t measure_word(const Reader *reader, bool dotted) {
  size_t length = 1;
  for (;;) {
    const char c = ahead(reader, length);
    if (c == ':' && ahead(reader, length + 1) == ':') {
      length += 2;
    } else if (is_name_char(c) || (dotted && c == '.')) {
      length++;
    } else {
      return length;
    }
  }
}

static size_t measure_number(const Reader *reader) {
  size_t length = measure_word(reader, true);
  const bool decimal = !isalpha((unsigned char)ahead(reader, 1)) || ahead(reader, 1) == 'e';
  const char next = ahead(reader, length);
  if (!decimal || tolower((unsigned char)reader->at[length - 1]) != 'e') return length;
  if (next == '+' || next == '-') length++;
  while (isdigit((unsigned char)ahead(reader, length))) length++;
  return length;
}

static size_t measure_string(Reader *reader) {
  size_t length = 1;
  for (; ahead(reader, length) != '"'; length++) {
    if (!ahead(reader, length)) reader_fail(reader, "a string does not end");
  }
  return length + 1;
}

void reader_advance(Reader *reader) {
  skip_space(reader);
  const char c = ahead(reader, 0);
  size_t length = starts_with(reader, "<<") || starts_with(reader, ">>") ? 2 : 1;
  reader->kind = TOKEN_MARK;
  if (reader->at == reader->end) {
    reader->kind = TOKEN_END;
    length = 0;
  } else if (isdigit((unsigned char)c)) {
    reader->kind = TOKEN_NUMBER;
    length = measure_number(reader);
  } else if (is_name_char(c) || c == '.') {
    reader->kind = c == '.' ? TOKEN_DIRECTIVE : TOKEN_WORD;
    length = measure_word(reader, c != '.');
  } else if (c == '"') {
    reader->kind = TOKEN_STRING;
    length = measure_string(reader);
  }
  if (length >= MAX_TOKEN) reader_fail(reader, "a name is too long");
  memcpy(reader->token, reader->at, length);
  reader->token[length] = '\0';
  reader->at += length;
}

bool reader_sees(const Reader *reader, const char *token) {
  return *reader->token == *token && !strcmp(reader->token, token);
}

bool reader_accept(Reader *reader, const char *token) {
  if (!reader_sees(reader, token)) return false;
  reader_advance(reader);
  return true;
}

void reader_expect(Reader *reader, const char *token) {
  if (!reader_accept(reader, token))
    reader_fail(reader, "expected `%s`, found `%.60s`", token, reader->token);
}

const char *reader_word(Reader *reader, Arena *arena) {
  if (reader->kind != TOKEN_WORD)
    reader_fail(reader, "expected a name, found `%.60s`", reader->token);
  const char *word = str_copy(arena, reader->token);
  reader_advance(reader);
  return word;
}

void reader_skip_past(Reader *reader, const char *token) {
  while (reader->kind != TOKEN_END && !reader_sees(reader, token)) reader_advance(reader);
  reader_expect(reader, token);
}

void reader_descend(Reader *reader) {
  if (++reader->nesting > MAX_NESTING) reader_fail(reader, "it is nested too deeply");
}
