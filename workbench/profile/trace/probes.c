// Probes never change a kernel's branches. Where all lanes but one go straight to their end, as
// around a producer's loop, ptxas keeps that loop in uniform registers; with so much as a store on
// their way it does not, and the loop gets far slower. So each closing probe stands before the
// branch that leads to the end, under the same guard.
#include "profile/trace/probes.h"

#include <ctype.h>
#include <string.h>

#include "profile/trace/probe_code.h"

enum { MAX_NAME_BYTES = 40 };

static const char MARK_PREFIX[] = "// kwb_trace ";
static const char *const KIND_WORDS[] = {
    [MARK_ROLE] = "role ", [MARK_WORK] = "work ", [MARK_WAIT] = "wait "};

typedef struct {
  const char *start;
  size_t length;  // 0 for the end of the text
} Token;

typedef struct {
  Text text;
  const char *copied;  // how far the original is in `text`
  Marks *marks;
} Rewriter;

static bool is_in_word(char c) {
  return str_is_word_char(c) || c == '.' || c == '$' || c == '%';
}

static bool is_line_number(const char *at) {
  return str_starts(at, ".loc") && !is_in_word(at[strlen(".loc")]);
}

// A comment, a line number, a string, a word, or else one character.
static size_t token_length(const char *at) {
  if (str_starts(at, "//") || is_line_number(at)) return strcspn(at, "\n");
  if (str_starts(at, "/*")) {
    const char *close = strstr(at + 2, "*/");
    return close ? (size_t)(close - at) + 2 : strlen(at);
  }
  if (*at == '"') {
    const size_t inside = strcspn(at + 1, "\"\n");
    return 1 + inside + (at[1 + inside] == '"');
  }
  size_t length = 0;
  while (is_in_word(at[length])) length++;
  return length || !*at ? length : 1;
}

// Passes over line numbers, and over all comments but marks.
static Token next(Token token) {
  for (;;) {
    const char *at = token.start + token.length;
    while (isspace((unsigned char)*at)) at++;
    token = (Token){at, token_length(at)};
    const bool is_comment = str_starts(at, "//") || str_starts(at, "/*");
    if (is_comment ? str_starts(at, MARK_PREFIX) : !is_line_number(at)) return token;
  }
}

static bool is(Token token, const char *word) {
  return token.length == strlen(word) && str_starts(token.start, word);
}

static bool is_among(Token token, Strings words) {
  EACH (word, words) {
    if (is(token, *word)) return true;
  }
  return false;
}

// Not the `shared` of `ld.shared::cta`.
static bool is_label(Token token) {
  const Token colon = next(token);
  return is_in_word(*token.start) && is(colon, ":") && colon.start[1] != ':';
}

static Token skip_labels(Token token) {
  while (is_label(token)) token = next(next(token));
  return token;
}

// `endings` are the labels after which a thread does nothing but end.
static bool ends_thread(Token opcode, Strings endings) {
  if (is(opcode, "bra") || is(opcode, "bra.uni")) return is_among(next(opcode), endings);
  return is(opcode, "ret") || is(opcode, "ret.uni") || is(opcode, "exit");
}

// The brace that closes this one, or the end of the text.
static Token closing_brace(Token token) {
  for (int64_t depth = 0; token.length; token = next(token)) {
    depth += is(token, "{") - is(token, "}");
    if (!depth) break;
  }
  return token;
}

// None in a kernel with a table of branches, since no probe could stand before those.
static Strings find_endings(Arena *arena, Token open, Token close) {
  Strings endings = {0};
  for (bool grew = true; grew;) {
    grew = false;
    for (Token token = open; token.start < close.start; token = next(token)) {
      if (is(token, ".branchtargets")) return (Strings){0};
      if (!is_label(token) || is_among(token, endings)) continue;
      if (!ends_thread(skip_labels(token), endings)) continue;
      LIST_PUSH(arena, endings, arena_copy(arena, token.start, token.length));
      grew = true;
    }
  }
  return endings;
}

// What is then appended to the text stands before `at`.
static Text *copy_up_to(Rewriter *rewriter, const char *at) {
  text_append_bytes(&rewriter->text, rewriter->copied, (size_t)(at - rewriter->copied));
  rewriter->copied = at;
  return &rewriter->text;
}

static bool read_mark(Arena *arena, Token token, Mark *mark) {
  if (!str_starts(token.start, MARK_PREFIX)) return false;
  const char *words = str_sanitize(arena, token.start, token.length) + strlen(MARK_PREFIX);
  for (size_t kind = 0; kind < COUNT_OF(KIND_WORDS); kind++) {
    if (!str_starts(words, KIND_WORDS[kind])) continue;
    const char *name = str_trim(arena, words + strlen(KIND_WORDS[kind]));
    *mark = (Mark){(MarkKind)kind, str_clip(arena, name, MAX_NAME_BYTES)};
    return true;
  }
  return false;
}

static size_t index_of_mark(Arena *arena, Marks *marks, Mark mark) {
  EACH (known, *marks) {
    if (known->kind == mark.kind && str_equal(known->name, mark.name))
      return (size_t)(known - marks->items);
  }
  LIST_PUSH(arena, *marks, mark);
  return marks->count - 1;
}

// If the statement that starts here ends the thread, puts a probe before it. Returns the last token
// that this has dealt with.
static Token probe_ending(Rewriter *rewriter, Token first, Strings endings) {
  Arena *arena = rewriter->text.arena;
  Token opcode = is_among(first, endings) ? skip_labels(first) : first;
  const char *guard = NULL;
  if (is(first, "@")) {
    const bool negated = is(next(first), "!");
    const Token predicate = negated ? next(next(first)) : next(first);
    guard = str_format(arena, "%s%.*s", negated ? "!" : "", (int)predicate.length, predicate.start);
    opcode = next(predicate);
  }
  if (!ends_thread(opcode, endings)) return first;
  probe_write_closing(copy_up_to(rewriter, first.start), guard);
  return opcode;
}

static Token probe_body(Rewriter *rewriter, Token open, const ProbedLaunch *launch) {
  Arena *arena = rewriter->text.arena;
  const Token close = closing_brace(open);
  const Strings endings = find_endings(arena, open, close);
  probe_write_opening(copy_up_to(rewriter, open.start + open.length), launch);
  for (Token token = next(open); token.start < close.start; token = next(token)) {
    Mark mark;
    if (!read_mark(arena, token, &mark)) {
      token = probe_ending(rewriter, token, endings);
    } else if (rewriter->marks->count <= MAX_MARKS) {
      probe_write_mark(copy_up_to(rewriter, token.start), mark.kind,
                       index_of_mark(arena, rewriter->marks, mark));
    }
  }
  probe_write_closing(copy_up_to(rewriter, close.start), NULL);  // a body need not end in `ret`
  return close;
}

// From a kernel's name to its end. It may be only declared.
static Token probe_kernel(Rewriter *rewriter, Token token, const ProbedLaunch *launch) {
  bool has_parameters = false;
  for (; token.length && !is(token, ")"); token = next(token))
    has_parameters |= is(token, ".param");
  text_append(copy_up_to(rewriter, token.start), has_parameters ? ", " : "");
  probe_write_parameters(&rewriter->text);
  while (token.length && !is(token, "{") && !is(token, ";")) token = next(token);
  return is(token, "{") ? probe_body(rewriter, token, launch) : token;
}

static const ProbedKernel *find_kernel(ProbedKernels kernels, Token name) {
  EACH (kernel, kernels) {
    if (is(name, kernel->symbol)) return kernel;
  }
  return NULL;
}

const char *probes_insert(Arena *arena, const char *ptx, ProbedKernels kernels, Marks *marks,
                          Strings *unseen, Error *error) {
  Rewriter rewriter = {text_open(arena), ptx, marks};
  bool in_function = false;  // rather than in a kernel that the plan does not launch
  for (Token token = next((Token){ptx, 0}); token.length; token = next(token)) {
    Mark mark;
    if (is(token, ".func") || is(token, ".entry")) in_function = is(token, ".func");
    if (in_function && read_mark(arena, token, &mark)) strings_add(arena, unseen, mark.name);
    const ProbedKernel *kernel = is(token, ".entry") ? find_kernel(kernels, next(token)) : NULL;
    if (kernel) token = probe_kernel(&rewriter, next(token), kernel->launch);
  }
  text_append(&rewriter.text, rewriter.copied);
  if (marks->count <= MAX_MARKS) return rewriter.text.data;
  error_set(error, ERROR_BAD_INPUT, "the plan's marks have more than %d names", MAX_MARKS);
  error_hint(error, "give related regions the same name");
  return NULL;
}
