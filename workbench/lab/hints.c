#include "lab/hints.h"

#include <string.h>

#include "plan/sources.h"

static const char *const HINTS[] = {"prefetch.", "prefetchu.", "cp.async.bulk.prefetch.",
                                    "griddepcontrol.launch_dependents"};

// What follows `token` and the spaces around it, or NULL if `code` does not start so.
static const char *after(const char *code, const char *token) {
  static const char SPACES[] = " \t\r\n";
  if (!code || !str_starts(code += strspn(code, SPACES), token)) return NULL;
  code += strlen(token);
  return code + strspn(code, SPACES);
}

// If an asm statement starts here whose whole text is one hint: what follows that text.
static const char *after_hint(const char *code) {
  const char *text = after(after(after(after(code, "asm"), "volatile"), "("), "\"");
  if (!text) return NULL;
  bool is_hint = false;
  for (size_t i = 0; i < COUNT_OF(HINTS); i++) is_hint |= str_starts(text, HINTS[i]);
  const char *rest = after(after(text + strcspn(text, ";\""), ";"), "\"");
  return is_hint && rest && (*rest == ':' || *rest == ')') ? rest : NULL;
}

// Appends each operand behind a comma, and returns what follows the statement's last bracket.
static const char *append_operands(Text *text, const char *code) {
  for (int depth = 0; *code; code++) {
    if (*code == ')' && !depth) return code + 1;
    if (*code == '(' && !depth++) text_append(text, ", ");
    if (depth || *code == '\n') text_append_bytes(text, code, 1);
    depth -= *code == ')';
  }
  return code;
}

const char *hints_remove(Arena *arena, const char *source) {
  const char *code = sources_without_comments(arena, source);
  Text text = text_open(arena);
  size_t copied = 0;
  for (size_t at = 0; code[at]; at++) {
    const bool starts_word = code[at] == 'a' && (!at || !str_is_word_char(code[at - 1]));
    const char *operands = starts_word ? after_hint(code + at) : NULL;
    if (!operands) continue;
    text_append_bytes(&text, source + copied, at - copied);
    text_append(&text, "(void)(0");
    copied = (size_t)(append_operands(&text, operands) - code);
    text_append(&text, ")");
    at = copied - 1;
  }
  text_append(&text, source + copied);
  return text.data;
}
