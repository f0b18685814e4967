// kwb kb search: the knowledge entries and primitives that a text is most about.
#include "knowledge/index.h"
#include "tools/tool.h"

enum { DEFAULT_LIMIT = 5 };

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  return index_search(&context->lab->workspace, json_get_text(args, "query"),
                      json_get_int(args, "limit", DEFAULT_LIMIT), result, error);
}

static void view(Screen *screen, const Json *result) {
  const Json *entries = json_get(result, "entries");
  JSON_EACH (entry, entries) {
    const char *category = json_get_text(entry, "category");
    const bool untested =
        !json_count(json_get(entry, "evidence")) && !str_equal(category, "primitives");
    screen_print(screen, TONE_NOTE, "%s", json_get_text(entry, "id"));
    screen_print(screen, TONE_PLAIN, "  %s", json_get_text(entry, "title"));
    screen_print(screen, TONE_FAINT, "  (%s%s)\n", category ? category : "knowledge",
                 untested ? ", untested" : "");
    screen_print(screen, TONE_PLAIN, "    %s\n", json_get_text(entry, "snippet"));
  }
  if (json_count(entries)) {
    screen_print(screen, TONE_FAINT, "%zu of %lld; `kwb show ID` opens one\n", json_count(entries),
                 (long long)json_get_int(result, "total", 0));
  } else {
    screen_status(screen, TONE_NOTE, "Empty",
                  "nothing matches; try fewer words, or `kwb list knowledge` for all entries");
  }
  if (json_count(json_get(result, "unknown_words")))
    screen_fields(screen, TONE_NOTE, "Note", result, "no entry has: {unknown_words}");
  JSON_EACH (problem, json_get(result, "problems"))
    screen_fields(screen, TONE_WARNING, "Warning", problem, "{path}: {message}");
}

static const Arg ARGS[] = {
    {"query", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "Any words", NULL},
    {"limit", ARG_INT, 0, "How many (5; 0 for all)", NULL},
    {0},
};

// clang-format off
static const Member ENTRY[] = {
    FIELD(id, MEMBER_TEXT, 0, "What `show` takes"),
    FIELD(title, MEMBER_TEXT, MEMBER_NULLABLE, "Its title"),
    FIELD(category, MEMBER_TEXT, MEMBER_NULLABLE, "Its folder, or `primitives`"),
    FIELD(summary, MEMBER_TEXT, MEMBER_NULLABLE, "What it says to do"),
    FIELD(snippet, MEMBER_TEXT, 0, "The words around the match"),
    FIELD(evidence, MEMBER_ARRAY, 0, "The plans that bear it out; none means untested"),
    {0},
};

static const Member PROBLEM[] = {
    FIELD(path, MEMBER_TEXT, 0, "The file"),
    FIELD(message, MEMBER_TEXT, 0, "What is wrong with it"),
    {0},
};

static const Member RESULT[] = {
    FIELD(entries, MEMBER_ARRAY, 0, "The best matches, best first", .shape = ENTRY),
    FIELD(total, MEMBER_INT, 0, "How many entries match; 0 if none is about this"),
    FIELD(unknown_words, MEMBER_ARRAY, MEMBER_OPTIONAL, "The query's words that no entry has"),
    FIELD(problems, MEMBER_ARRAY, MEMBER_OPTIONAL, "Files that could not be indexed", .shape = PROBLEM),
    {0},
};
// clang-format on

const Tool KB_SEARCH_TOOL = {
    .name = "kb_search",
    .summary = "Search the knowledge base and the primitives",
    .args = ARGS,
    .result = RESULT,
    .run = run,
    .view = view,
};
