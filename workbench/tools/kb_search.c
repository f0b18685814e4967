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
                  "no entry has any of these words; `kwb list knowledge` shows them all");
  }
  JSON_EACH (problem, json_get(result, "problems")) {
    screen_status(screen, TONE_WARNING, "Warning", "%s: %s", json_get_text(problem, "path"),
                  json_get_text(problem, "message"));
  }
}

static const Arg ARGS[] = {
    {"query", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "Any words", NULL},
    {"limit", ARG_INT, 0, "How many (5; 0 for all)", NULL},
    {0},
};

const Tool KB_SEARCH_TOOL = {
    .name = "kb_search",
    .summary = "Search the knowledge base and the primitives",
    .args = ARGS,
    .run = run,
    .view = view,
};
