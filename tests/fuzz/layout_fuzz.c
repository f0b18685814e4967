// Any text is a term or a refusal, and a layout reads back from its own text.
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "jit/cuda_layout.h"
#include "layout/notation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Error error = {0};
  Algebra algebra = {.arena = arena_open(), .error = &error};
  const char *text = str_sanitize(algebra.arena, (const char *)data, size);
  const Term *term = notation_read(&algebra, text, (NamedTerms){0});
  const char *printed = term_print(algebra.arena, term);
  if (algebra.failed && !*error.hint) abort();
  if (!algebra.failed && term->kind == TERM_LAYOUT && strlen(printed) <= NOTATION_MAX_BYTES) {
    const Term *again = notation_read(&algebra, printed, (NamedTerms){0});
    if (algebra.failed || !str_equal(printed, term_print(algebra.arena, again))) abort();
    Text source = text_open(algebra.arena);
    cuda_write_layout(&source, "fuzzed", term->layout);
  }
  arena_close(algebra.arena);
  return 0;
}
