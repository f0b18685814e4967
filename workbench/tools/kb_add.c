// kwb kb add: write a knowledge entry into the workspace.
#include <string.h>

#include "base/file.h"
#include "knowledge/article.h"
#include "knowledge/index.h"
#include "tools/tool.h"
#include "workspace/names.h"
#include "workspace/reserved.h"

static const char *const CATEGORIES[] = {"optimizations", "anti-patterns", "languages", "devices",
                                         NULL};

static const char *text_or(const Json *args, const char *name, const char *otherwise) {
  const char *text = json_get_text(args, name);
  if (text) text = str_trim(json_arena(args), text);
  return text && *text ? text : otherwise;
}

static Strings list_or(const Json *args, const char *name, Strings otherwise) {
  const char *text = json_get_text(args, name);
  return text ? article_split_list(json_arena(args), text) : otherwise;
}

static bool check_evidence(const Context *context, Strings plans, Error *error) {
  EACH (plan, plans) {
    Entry entry;
    if (names_find(context->arena, &context->lab->workspace, *plan, &entry, error) && !entry.is_op)
      continue;
    error_set(error, ERROR_BAD_INPUT, "`evidence` names plans, and `%.80s` is none", *plan);
    return HINT(error, "name the plans whose devlogs bear the entry out, and put the rest in "
                       "`text`; or leave it out, and the entry is marked untested");
  }
  return true;
}

// The text may be a whole entry, as `show` gives it. Arguments then override its front matter.
static bool read_article(const Context *context, const Json *args, Article *article, Error *error) {
  Arena *arena = context->arena;
  Article given;
  if (!article_parse(arena, "text.md", text_or(args, "text", ""), &given, error))
    return FAIL_AT(error, "text");
  *article = (Article){
      .id = text_or(args, "id", NULL),
      .category = json_get_text(args, "category"),
      .title = text_or(args, "title", NULL),
      .summary = text_or(args, "summary", given.summary),
      .trigger = text_or(args, "trigger", given.trigger),
      .unless = text_or(args, "unless", given.unless),
      .weight = text_or(args, "weight", given.weight),
      .tags = list_or(args, "tags", given.tags),
      .evidence = list_or(args, "evidence", given.evidence),
      .body = str_trim(arena, given.body),
  };
  if (!article->title || !*article->body) {
    error_set(error, ERROR_BAD_INPUT, "`%s` is empty", article->title ? "text" : "title");
    return HINT(error, "an entry needs a title, and a text that says what was learned");
  }
  if (!article->id) article->id = article_id_from(arena, article->title);
  return article_check_id(article->id, error) && check_evidence(context, article->evidence, error);
}

// Where the entry goes: a new file, or with `replace` that of the entry with its id.
static const char *choose_path(const Context *context, const Article *article, const char *text,
                               bool replace, Error *error) {
  const Workspace *workspace = &context->lab->workspace;
  const Json *namesakes = index_find(context->arena, workspace, article->id, error);
  if (!namesakes) return NULL;
  const char *path = json_get_text(json_first(namesakes), "path");
  const Workspace own = workspace_own(workspace);
  const bool is_taken = path && (workspace_has(&own, path) || article_is_reserved(article->id));
  if (!is_taken && !(path && replace)) {
    return str_format(context->arena, "knowledge/%s/%s.md",
                      article->category ? article->category : CATEGORIES[0], article->id);
  }
  if (replace || str_equal(text, workspace_read(context->arena, workspace, path, error)))
    return path;
  error_set(error, ERROR_BAD_INPUT, "the entry `%s` exists, in %s", article->id, path);
  return HINT_NULL(error, "choose another `id`, or read it with `show` and set `replace`");
}

static const char *save(const Context *context, const Article *article, bool replace,
                        Error *error) {
  const Workspace *workspace = &context->lab->workspace;
  const char *text = article_print(context->arena, article);
  Article read_back;
  if (!article_parse(context->arena, "new.md", text, &read_back, error)) return NULL;
  if (strlen(text) > WORKSPACE_MAX_FILE_BYTES) {
    error_set(error, ERROR_BAD_INPUT, "the entry is over %d bytes", WORKSPACE_MAX_FILE_BYTES);
    return HINT_NULL(error, "split it up");
  }
  AUTO_CLOSE const int lock = workspace_lock(workspace, context->watch, error);
  if (lock < 0) return NULL;
  const char *path = choose_path(context, article, text, replace, error);
  return path && workspace_write(workspace, path, text, error) ? path : NULL;
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Article article;
  if (!read_article(context, args, &article, error)) return false;
  const char *path = save(context, &article, json_get_bool(args, "replace"), error);
  if (!path) return false;
  json_set_string(result, "id", article.id);
  json_set_string(result, "path", path);
  json_set_bool(result, "untested", !article.evidence.count);
  json_set(result, "missing_sections",
           json_strings(context->arena, article_missing_sections(context->arena, &article)));
  return true;
}

static void view(Screen *screen, const Json *result) {
  screen_status(screen, TONE_GOOD, "Wrote", "%s%s", json_get_text(result, "path"),
                json_get_bool(result, "untested") ? " (untested)" : "");
  if (json_count(json_get(result, "missing_sections")))
    screen_fields(screen, TONE_NOTE, "Note", result, "no section for: {missing_sections}");
}

static const Arg ARGS[] = {
    {"title", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "The lesson, in a line", NULL},
    {"text", ARG_TEXT, ARG_REQUIRED | ARG_POSITIONAL,
     "Markdown, with ## When, Mechanism, How, Pitfalls, Evidence", NULL},
    {"category", ARG_STRING, 0, "Default: optimizations", CATEGORIES},
    {"trigger", ARG_STRING, 0, "When profile suggests it: an expression over its figures", NULL},
    {"evidence", ARG_STRING, 0, "Plans that bear it out, comma-separated", NULL},
    {"id", ARG_STRING, 0, "Default: from the title", NULL},
    {"replace", ARG_BOOL, 0, "Overwrite the entry with this id", NULL},
    {"summary", ARG_STRING, ARG_EXPERT, "What to do, in a sentence", NULL},
    {"tags", ARG_STRING, ARG_EXPERT, "More words to find it by, comma-separated", NULL},
    {"unless", ARG_STRING, ARG_EXPERT, "The figures that speak against it, despite its trigger",
     NULL},
    {"weight", ARG_STRING, ARG_EXPERT, "How promising it is once triggered, from 0 to 1", NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(id, MEMBER_TEXT, 0, "The entry's name, for `show`"),
    FIELD(path, MEMBER_TEXT, 0, "The file that was written"),
    FIELD(untested, MEMBER_BOOL, 0, "Whether it names no plan as evidence"),
    FIELD(missing_sections, MEMBER_ARRAY, 0, "The usual headings that its text lacks"),
    {0},
};
// clang-format on

const Tool KB_ADD_TOOL = {
    .name = "kb_add",
    .summary = "Record a lesson in the knowledge base",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_WRITES,
    .run = run,
    .view = view,
};
