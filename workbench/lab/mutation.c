#include "lab/mutation.h"

#include <ctype.h>
#include <string.h>

#include "plan/sources.h"

enum { LONGEST_QUOTE = 70, CONTEXT_BYTES = 20 };

typedef struct {
  const char *old, *new;  // `new` is NULL for a token that only must not be taken apart
} Swap;

// Longer tokens come before those that they start with.
static const Swap OPERATORS[] = {
    {"<<=", ">>="}, {">>=", "<<="}, {"->", NULL}, {"++", NULL}, {"--", NULL}, {"**", NULL},
    {"<<", ">>"},   {">>", "<<"},   {"<=", "<"},  {">=", ">"},  {"==", "!="}, {"!=", "=="},
    {"&&", "||"},   {"||", "&&"},   {"+=", "="},  {"-=", "+="}, {"*=", "="},  {"/=", "="},
    {"|=", "="},    {"//", "%"},    {"<", "<="},  {">", ">="},  {"+", "-"},   {"-", "+"},
    {"*", "+"},     {"/", "*"},     {"%", "/"},   {"^", "|"},
};

static const Swap WORDS[] = {
    {"min", "max"},    {"max", "min"},    {"fminf", "fmaxf"},     {"fmaxf", "fminf"},
    {"fmin", "fmax"},  {"fmax", "fmin"},  {"minimum", "maximum"}, {"maximum", "minimum"},
    {"true", "false"}, {"false", "true"}, {"0.f", "1.f"},         {"0.0f", "1.0f"},
    {"1.f", "2.f"},    {"1.0f", "2.0f"},  {"0.0", "1.0"},         {"INFINITY", "0.f"},
};

// One line, with its comments and strings turned into spaces.
typedef struct {
  Arena *arena;
  const char *file;
  int number;
  const char *code;
  const char *written;  // the same line in the file
  size_t offset;        // in the file
  Mutations *found;
} Line;

static void add(const Line *line, size_t at, size_t length, const char *replacement,
                const char *change, bool drops_call) {
  LIST_PUSH(line->arena, *line->found,
            (Mutation){line->file, line->number, line->offset + at, length, replacement, change,
                       drops_call});
}

static void add_swap(const Line *line, size_t at, const Swap *swap) {
  const size_t length = strlen(swap->old);
  const size_t from = at > CONTEXT_BYTES ? at - CONTEXT_BYTES : 0;
  const size_t to = MIN_OF(at + length + CONTEXT_BYTES, strlen(line->code));
  Arena *arena = line->arena;
  const char *before = str_sanitize(arena, line->written + from, at - from);
  const char *after = str_sanitize(arena, line->written + at + length, to - at - length);
  add(line, at, length, swap->new,
      str_format(arena, "`%s` for `%s` in `%s[%s]%s`", swap->new, swap->old,
                 before + strspn(before, " \t"), swap->old, after),
      false);
}

// Without spaces around it, a sign or a star is seldom an operator between two values, and an
// angle bracket outside a condition is a template's.
static bool is_binary(const Line *line, size_t at, const char *token) {
  const char *code = line->code;
  const size_t end = at + strlen(token);
  const bool space_before = at && code[at - 1] == ' ';
  const bool space_after = code[end] == ' ' || !code[end];
  if (space_before || space_after) return space_before && space_after;
  if (!at || !(str_is_word_char(code[at - 1]) || strchr(")]", code[at - 1]))) return false;
  const char *words = code + strspn(code, " \t");
  const bool is_condition =
      str_starts(words, "if") || str_starts(words, "for") || str_starts(words, "while");
  return is_condition || token[strspn(token, "<>")];
}

// Returns the token's length.
static size_t mutate_token(const Line *line, size_t at) {
  const char *rest = line->code + at;
  const bool is_number = isdigit((unsigned char)*rest);
  size_t length = 0;
  while (str_is_word_char(rest[length]) ||
         (is_number && (rest[length] == '.' || (rest[length] == '-' && rest[length - 1] == 'e'))))
    length++;
  for (const Swap *swap = WORDS; length && swap < WORDS + COUNT_OF(WORDS); swap++) {
    if (strlen(swap->old) == length && str_starts(rest, swap->old)) add_swap(line, at, swap);
  }
  for (const Swap *swap = OPERATORS; !length && swap < OPERATORS + COUNT_OF(OPERATORS); swap++) {
    if (!str_starts(rest, swap->old)) continue;
    if (swap->new &&is_binary(line, at, swap->old)) add_swap(line, at, swap);
    length = strlen(swap->old);
  }
  return MAX_OF(length, 1);
}

// A whole statement on one line that is a call, such as a barrier, or a guard that leaves early.
static bool can_be_dropped(const char *statement) {
  static const char *const EXITS[] = {" return;", " continue;", " break;"};
  for (size_t i = 0; i < COUNT_OF(EXITS); i++) {
    if (str_starts(statement, "if") && str_ends(statement, EXITS[i])) return true;
  }
  const size_t name = strcspn(statement, " (<=");
  const bool is_call = name && (statement[name] == '(' || statement[name] == '<');
  return str_ends(statement, ");") &&
         (is_call || str_starts(statement, "if ") || str_starts(statement, "asm"));
}

static void mutate_line(const Line *line) {
  static const char *const UNTOUCHED[] = {"#",      "static_assert", "template",
                                          "using ", "import ",       "@"};
  const size_t indent = strspn(line->code, " \t");
  const char *statement = str_trim(line->arena, line->code);
  for (size_t i = 0; i < COUNT_OF(UNTOUCHED); i++) {
    if (str_starts(statement, UNTOUCHED[i])) return;
  }
  if (can_be_dropped(statement)) {
    const char *quote = str_sanitize(line->arena, line->written + indent, strlen(statement));
    add(line, indent, strlen(statement), ";",
        str_format(line->arena, "without `%s`", str_clip(line->arena, quote, LONGEST_QUOTE)),
        str_ends(statement, ");"));
  }
  for (size_t at = indent; line->code[at];) at += mutate_token(line, at);
}

static void blank_strings(char *code, bool is_python) {
  char quote = '\0';
  for (char *c = code; *c; c++) {
    if (!quote && is_python && *c == '#') quote = '\n';
    const bool opens = !quote && (*c == '"' || (is_python && *c == '\''));
    const bool closes = quote && (*c == quote || *c == '\n');
    if (quote && *c == '\\' && c[1] && c[1] != '\n') *c++ = ' ';
    if (quote && !closes) *c = ' ';
    if (opens) quote = *c;
    if (closes) quote = '\0';
  }
}

void mutations_find(Arena *arena, const char *file, const char *text, bool is_python,
                    Mutations *found) {
  char *code = is_python ? str_copy(arena, text) : sources_without_comments(arena, text);
  blank_strings(code, is_python);
  const Strings lines = str_split(arena, code, '\n');
  Line line = {arena, file, .found = found};
  EACH (one, lines) {
    line.number++;
    line.code = *one;
    line.written = text + line.offset;
    mutate_line(&line);
    line.offset += strlen(*one) + 1;
  }
}

const char *mutation_apply(Arena *arena, const Mutation *mutation, const char *text) {
  return str_format(arena, "%.*s%s%s", (int)mutation->offset, text, mutation->replacement,
                    text + mutation->offset + mutation->length);
}
