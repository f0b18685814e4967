// Scoped names.
#include <ctype.h>
#include <stdlib.h>

#include "exec/sim/ptx/reader.h"

enum { MAX_REGISTERS = 1 << 20 };

static Name **bucket_of(Reader *reader, const Scope *scope, const char *text, size_t length) {
  uint64_t hash = (uintptr_t)scope;
  for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * 0x100000001B3ULL;
  return &reader->names[(hash ^ hash >> 29) % NAME_BUCKETS];
}

static Name *add_name(Reader *reader, Name name) {
  Name **bucket = bucket_of(reader, name.scope, name.text, strlen(name.text));
  name.text = str_copy(reader->scratch, name.text);
  name.next = *bucket;
  *bucket = arena_copy(reader->scratch, &name, sizeof name);
  return *bucket;
}

Name *scope_declare(Reader *reader, const char *text, NameKind kind, uint32_t value) {
  return add_name(reader,
                  (Name){.scope = reader->scope, .text = text, .kind = kind, .value = value});
}

static Name *find_in(Reader *reader, const Scope *scope, const char *text, size_t length,
                     bool range) {
  for (Name *name = *bucket_of(reader, scope, text, length); name; name = name->next) {
    if (name->scope == scope && (name->kind == NAME_REGISTER_RANGE) == range &&
        !strncmp(name->text, text, length) && !name->text[length])
      return name;
  }
  return NULL;
}

uint32_t scope_new_register(Reader *reader, int bits) {
  Function *function = reader_function(reader);
  const uint32_t index = function->first_register + function->register_count;
  if (index > MAX_REGISTERS) reader_fail(reader, "it uses too many registers");
  function->register_count += bits > 64 ? 2 : 1;
  return index;
}

// A register of a range gets its storage when it is first named.
Name *scope_find(Reader *reader, const Scope *scope, const char *text) {
  const size_t length = strlen(text);
  size_t stem = length;
  while (stem > 0 && isdigit((unsigned char)text[stem - 1])) stem--;
  for (; scope; scope = scope->outer) {
    Name *name = find_in(reader, scope, text, length, false);
    if (name) return name;
    const Name *range = stem < length ? find_in(reader, scope, text, stem, true) : NULL;
    if (!range || strtoull(text + stem, NULL, 10) >= range->value) continue;
    return add_name(reader, (Name){.scope = scope,
                                   .text = text,
                                   .kind = NAME_REGISTER,
                                   .value = scope_new_register(reader, range->bits),
                                   .bits = range->bits});
  }
  return NULL;
}
