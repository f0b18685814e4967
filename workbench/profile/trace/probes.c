#include "profile/trace/probes.h"

#include <assert.h>
#include <string.h>

enum { MAX_NAME_BYTES = 40 };

static const char MARK_PREFIX[] = "// kwb_trace ";
static const char *const KIND_WORDS[] = {
    [MARK_ROLE] = "role ", [MARK_WORK] = "work ", [MARK_WAIT] = "wait "};

static_assert(CODE_END == 254 && CODE_BITS == 8, "the PTX below has these numbers");

static const char PARAMETERS[] = ".param .u64 kwb_log, .param .u32 kwb_row_bytes, "
                                 ".param .u32 kwb_limit_bytes, .param .u32 kwb_shift";

// Stores a word in the warp's column and moves down a row, if the thread is logging.
#define APPEND(word)                                    \
  "ld.param.u64 %kwb_address, [kwb_log]; "              \
  "cvta.to.global.u64 %kwb_address, %kwb_address; "     \
  "cvt.u64.u32 %kwb_offset, %kwb_at; "                  \
  "add.u64 %kwb_address, %kwb_address, %kwb_offset; "   \
  "@%kwb_logs st.global.u32 [%kwb_address], " word "; " \
  "ld.param.u32 %kwb_a, [kwb_row_bytes]; "              \
  "@%kwb_logs add.u32 %kwb_at, %kwb_at, %kwb_a; "

// A thread that logs nothing gets a place beyond every limit.
// clang-format off
static const char OPENING[] =
    ".reg .pred %kwb_logs; "
    ".reg .b32 %kwb_at, %kwb_clock, %kwb_ns, %kwb_block, %kwb_thread, %kwb_a, %kwb_b, %kwb_c; "
    ".reg .b64 %kwb_address, %kwb_offset; "
    "mov.u32 %kwb_ns, %globaltimer_lo; "
    "mov.u32 %kwb_clock, %clock; "
    // The block's number, and the thread's within it.
    "mov.u32 %kwb_block, %ctaid.z; "
    "mov.u32 %kwb_a, %nctaid.y; mov.u32 %kwb_b, %ctaid.y; "
    "mad.lo.u32 %kwb_block, %kwb_block, %kwb_a, %kwb_b; "
    "mov.u32 %kwb_a, %nctaid.x; mov.u32 %kwb_b, %ctaid.x; "
    "mad.lo.u32 %kwb_block, %kwb_block, %kwb_a, %kwb_b; "
    "mov.u32 %kwb_thread, %tid.z; "
    "mov.u32 %kwb_c, %ntid.y; mov.u32 %kwb_b, %tid.y; "
    "mad.lo.u32 %kwb_thread, %kwb_thread, %kwb_c, %kwb_b; "
    "mov.u32 %kwb_a, %ntid.x; mov.u32 %kwb_b, %tid.x; "
    "mad.lo.u32 %kwb_thread, %kwb_thread, %kwb_a, %kwb_b; "
    // The column: the run's number times the warps of a block, plus the warp's.
    "mul.lo.u32 %kwb_c, %kwb_c, %kwb_a; mov.u32 %kwb_a, %ntid.z; "
    "mad.lo.u32 %kwb_c, %kwb_c, %kwb_a, 31; shr.u32 %kwb_c, %kwb_c, 5; "
    "ld.param.u32 %kwb_a, [kwb_shift]; shr.u32 %kwb_b, %kwb_block, %kwb_a; "
    "shr.u32 %kwb_at, %kwb_thread, 5; mad.lo.u32 %kwb_at, %kwb_b, %kwb_c, %kwb_at; "
    "shl.b32 %kwb_at, %kwb_at, 2; "
    // It logs if it is a lane 0, in the block that `probes_block` gives.
    "mov.u32 %kwb_c, 1; shl.b32 %kwb_c, %kwb_c, %kwb_a; sub.u32 %kwb_c, %kwb_c, 1; "
    "xor.b32 %kwb_b, %kwb_b, %kwb_block; and.b32 %kwb_b, %kwb_b, %kwb_c; "
    "and.b32 %kwb_a, %kwb_thread, 31; or.b32 %kwb_a, %kwb_a, %kwb_b; "
    "setp.eq.u32 %kwb_logs, %kwb_a, 0; "
    "selp.b32 %kwb_at, %kwb_at, 0x80000000, %kwb_logs; "
    APPEND("%kwb_ns")
    APPEND("%kwb_clock");

// The mark's index stands between these two.
static const char BEFORE_INDEX[] =
    "mov.u32 %kwb_clock, %clock; "
    "mad.lo.u32 %kwb_clock, %kwb_clock, 256, ";
static const char AFTER_INDEX[] =
    "; "
    "ld.param.u32 %kwb_a, [kwb_limit_bytes]; "
    "setp.lt.u32 %kwb_logs, %kwb_at, %kwb_a; "
    APPEND("%kwb_clock");

static const char CLOSING[] =
    "kwb_closing: "
    "mov.u32 %kwb_clock, %clock; "
    "mov.u32 %kwb_ns, %globaltimer_lo; "
    "mov.u32 %kwb_b, %smid; mad.lo.u32 %kwb_b, %kwb_b, 256, 254; "
    "setp.lt.u32 %kwb_logs, %kwb_at, 0x80000000; "
    APPEND("%kwb_b")
    APPEND("%kwb_clock")
    APPEND("%kwb_ns")
    "ret; ";
// clang-format on

typedef enum {
  OUTSIDE,        // of any kernel that gets probes
  BEFORE_NAME,    // just after `.entry`
  IN_PARAMETERS,  // of a kernel that gets probes, as are the next two
  BEFORE_BODY,
  IN_BODY,
} Place;

typedef struct {
  Text text;
  Strings symbols;
  Marks *marks;
  Strings *unseen;
  Place place;
  bool has_parameters;
  int64_t depth;  // of braces
} Rewriter;

static bool is_in_word(char c) {
  return str_is_word_char(c) || c == '.' || c == '$' || c == '%';
}

// A comment, a string, a word, or else one character.
static size_t token_length(const char *at) {
  if (str_starts(at, "//")) return strcspn(at, "\n");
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
  return MAX_OF(length, 1);
}

static bool token_is(const char *token, size_t length, const char *word) {
  return length == strlen(word) && str_starts(token, word);
}

static bool read_mark(Arena *arena, const char *comment, size_t length, Mark *mark) {
  if (!str_starts(comment, MARK_PREFIX)) return false;
  const char *words = str_sanitize(arena, comment, length) + strlen(MARK_PREFIX);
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

static void write_mark(Rewriter *rewriter, Mark mark) {
  Arena *arena = rewriter->text.arena;
  if (rewriter->place != IN_BODY) {
    strings_add(arena, rewriter->unseen, mark.name);
    return;
  }
  text_printf(&rewriter->text, "%s%zu%s", BEFORE_INDEX, index_of_mark(arena, rewriter->marks, mark),
              AFTER_INDEX);
}

static bool ends_thread(const char *token, size_t length) {
  return token_is(token, length, "ret") || token_is(token, length, "ret.uni") ||
         token_is(token, length, "exit");
}

// Writes the token, with whatever belongs before it, after it or in its place.
static void rewrite_token(Rewriter *rewriter, const char *token, size_t length) {
  Text *text = &rewriter->text;
  const Place place = rewriter->place;
  rewriter->depth += (*token == '{') - (*token == '}');
  if (place == OUTSIDE && token_is(token, length, ".entry")) {
    rewriter->place = BEFORE_NAME;
  } else if (place == BEFORE_NAME && is_in_word(*token)) {
    const bool wanted = strings_contain(rewriter->symbols, arena_copy(text->arena, token, length));
    rewriter->place = wanted ? IN_PARAMETERS : OUTSIDE;
    rewriter->has_parameters = false;
  } else if (place == IN_PARAMETERS && token_is(token, length, ".param")) {
    rewriter->has_parameters = true;
  } else if (place == IN_PARAMETERS && *token == ')') {
    text_printf(text, "%s%s", rewriter->has_parameters ? ", " : "", PARAMETERS);
    rewriter->place = BEFORE_BODY;
  } else if (place == BEFORE_BODY && *token == ';') {
    rewriter->place = OUTSIDE;  // it was only declared
  } else if (place == BEFORE_BODY && *token == '{') {
    text_printf(text, "{ %s", OPENING);
    rewriter->place = IN_BODY;
    return;
  } else if (place == IN_BODY && ends_thread(token, length)) {
    text_append(text, "bra kwb_closing");
    return;
  } else if (place == IN_BODY && !rewriter->depth) {
    text_append(text, CLOSING);
    rewriter->place = OUTSIDE;
  }
  text_append_bytes(text, token, length);
}

const char *probes_insert(Arena *arena, const char *ptx, Strings symbols, Marks *marks,
                          Strings *unseen, Error *error) {
  Rewriter rewriter = {text_open(arena), symbols, marks, unseen, .place = OUTSIDE};
  for (size_t length; *ptx; ptx += length) {
    length = token_length(ptx);
    Mark mark;
    if (read_mark(arena, ptx, length, &mark)) {
      write_mark(&rewriter, mark);
    } else {
      rewrite_token(&rewriter, ptx, length);
    }
    if (marks->count <= MAX_MARKS) continue;
    error_set(error, ERROR_BAD_INPUT, "the plan's marks have more than %d names", MAX_MARKS);
    error_hint(error, "give related regions the same name");
    return NULL;
  }
  return rewriter.text.data;
}
