#include "knowledge/index.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "knowledge/article.h"
#include "knowledge/primitives.h"
#include "knowledge/query.h"
#include "knowledge/survey.h"
#include "store/store.h"

enum { MOST_FILES_IN_MEMORY = 200, MOST_PROBLEMS = 5, LONGEST_SUMMARY = 400 };

// A change to the tables takes a new name, so that two versions of kwb can share a workspace.
static const char INDEX_FILE[] = "cache/knowledge-1.db";
static const char IN_MEMORY[] = ":memory:";
static const char *const SCHEMA[] = {
    "CREATE TABLE files (number INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INTEGER, id TEXT,"
    "  category TEXT, title TEXT, summary TEXT, trigger TEXT, weight TEXT, evidence TEXT,"
    "  problem TEXT);"
    "CREATE INDEX files_by_id ON files (id);"
    "CREATE INDEX faulty_files ON files (path) WHERE problem IS NOT NULL;"
    "CREATE VIRTUAL TABLE words USING fts5 (title, tags, summary, body, tokenize = porter);"
    "CREATE TABLE state (fingerprint INTEGER);"
    "INSERT INTO state VALUES (NULL);",
    NULL,
};

typedef struct {
  Arena *arena;
  const Workspace *workspace;
  Store *store;
} Index;

typedef bool (*Question)(const Index *index, const Json *args, Json *result, Error *error);

static Json *one_value(Arena *arena, const Json *value) {
  Json *values = json_array(arena);
  json_push(values, value);
  return values;
}

// A header is known by its file's name, and opens with a comment that says what it is for.
static Article describe_header(Arena *arena, const char *path, const char *text) {
  const char *words = text + strspn(text, "/ ");
  return (Article){.id = path_name(path),
                   .category = "primitives",
                   .title = arena_copy(arena, words, strcspn(words, ".:\n")),
                   .tags = primitives_declared(arena, text),
                   .body = text};
}

static void push_texts(Json *values, const char *const *texts, size_t count) {
  for (size_t i = 0; i < count; i++) json_push(values, json_string(json_arena(values), texts[i]));
}

static bool add_file(const Index *index, const Sighting *file, Error *error) {
  Arena *arena = arena_open();
  Error fault = {0};
  const char *text = workspace_read(arena, index->workspace, file->path, &fault);
  Article article;
  if (str_ends(file->path, ".md")) {
    article_parse(arena, file->path, text ? text : "", &article, &fault);
  } else {
    article = describe_header(arena, file->path, text ? text : "");
  }
  const char *title = str_clip(arena, article.title, LONGEST_SUMMARY);
  const char *summary = article.summary ? str_clip(arena, article.summary, LONGEST_SUMMARY) : NULL;

  const char *const facts[] = {
      file->path,
      article.id,
      article.category,
      title,
      summary,
      article.trigger,
      article.weight,
      str_join(arena, article.evidence, " "),
      fault.code ? str_format(arena, "%s; %s", fault.message, fault.hint) : NULL};
  Json *row = one_value(arena, json_int(arena, file->stamp));
  push_texts(row, facts, COUNT_OF(facts));
  const char *const columns[] = {
      title, str_format(arena, "%s %s", article.id, str_join(arena, article.tags, " ")), summary,
      article.body};
  Json *words = json_array(arena);
  push_texts(words, columns, COUNT_OF(columns));

  const bool ok =
      store_write(index->store,
                  "INSERT OR IGNORE INTO files (stamp, path, id, category, title, summary, trigger,"
                  "  weight, evidence, problem) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  row, NULL, error) &&
      store_write(index->store,
                  "INSERT INTO words (rowid, title, tags, summary, body)"
                  "  SELECT last_insert_rowid(), ?, ?, ?, ? WHERE changes() > 0",
                  words, NULL, error);
  arena_close(arena);
  return ok;
}

static bool remove_file(const Index *index, const Json *known, Error *error) {
  const Json *number = one_value(index->arena, json_get(known, "number"));
  return store_write(index->store, "DELETE FROM files WHERE number = ?", number, NULL, error) &&
         store_write(index->store, "DELETE FROM words WHERE rowid = ?", number, NULL, error);
}

static int by_stamp(const void *a, const void *b) {
  const int64_t first = ((const Sighting *)a)->stamp;
  const int64_t second = ((const Sighting *)b)->stamp;
  return (first > second) - (first < second);
}

// A stamp covers the file's path, so stamps alone tell what has gone and what is new.
static bool apply_changes(const Index *index, Survey *survey, Error *error) {
  const Json *indexed =
      store_read(index->store, index->arena, "SELECT number, stamp FROM files", NULL, error);
  if (!indexed) return false;
  Sighting *files = survey->files.items;
  const size_t count = survey->files.count;
  if (count) qsort(files, count, sizeof *files, by_stamp);
  bool *unchanged = NEW_ARRAY(index->arena, bool, count);
  JSON_EACH (known, indexed) {
    const Sighting key = {NULL, json_get_int(known, "stamp", 0)};
    const Sighting *same = count ? bsearch(&key, files, count, sizeof key, by_stamp) : NULL;
    if (same) unchanged[same - files] = true;
    if (!same && !remove_file(index, known, error)) return false;
  }
  for (size_t i = 0; i < count; i++) {
    if (!unchanged[i] && !add_file(index, &files[i], error)) return false;
  }
  return store_write(index->store, "UPDATE state SET fingerprint = ?",
                     one_value(index->arena, json_int(index->arena, survey->fingerprint)), NULL,
                     error);
}

static int64_t read_fingerprint(const Index *index) {
  Error met_again_when_writing;
  const Json *state = store_read(index->store, index->arena, "SELECT fingerprint FROM state", NULL,
                                 &met_again_when_writing);
  return json_get_int(json_first(state), "fingerprint", -1);
}

// With thousands of files the survey takes as long as the answer, and seldom finds a change. So the
// two run side by side, and the question is asked again if need be.
static bool ask_index(const Index *index, Survey *survey, Question question, const Json *args,
                      Json *result, Error *error) {
  const int64_t indexed = read_fingerprint(index);
  Json *early = json_object(index->arena);
  const bool answered = indexed >= 0 && question(index, args, early, error);
  survey_wait(survey);
  if (answered && indexed == survey->fingerprint) {
    json_merge(result, early);
    return true;
  }
  clock_sleep(survey->unsettled_s);
  return store_begin(index->store, error) &&
         store_end(index->store, apply_changes(index, survey, error), error) &&
         question(index, args, result, error);
}

static bool ask_at(const char *path, Survey *survey, Question question, const Json *args,
                   Json *result, Error *error) {
  const Index index = {json_arena(result), survey->workspace, store_open_with(path, SCHEMA)};
  const bool ok = ask_index(&index, survey, question, args, result, error);
  store_close(index.store);
  return ok;
}

// Merely looking makes no workspace, and one may be read-only: then the index lives in memory.
static bool ask(const Workspace *workspace, Question question, const Json *args, Json *result,
                Error *error) {
  Arena *arena = json_arena(result);
  Survey *survey = survey_open(workspace);
  const char *path = workspace_state(arena, workspace, INDEX_FILE);
  const bool on_disk = folder_exists(workspace_state(arena, workspace, "")) ||
                       survey_wait(survey)->own_files > MOST_FILES_IN_MEMORY;
  Error damage;
  bool ok = on_disk && ask_at(path, survey, question, args, result, &damage);
  if (on_disk && !ok) unlink(path);
  if (!ok) ok = ask_at(IN_MEMORY, survey, question, args, result, error);
  survey_close(survey);
  return ok;
}

static Json *read_entries(const Index *index, const char *sql, const Json *values, Error *error) {
  Json *entries = store_read(index->store, index->arena, sql, values, error);
  JSON_EACH (entry, entries) {
    const Strings plans = article_split_list(index->arena, json_get_text(entry, "evidence"));
    json_set(entry, "evidence", json_strings(index->arena, plans));
  }
  return entries;
}

static const char *on_one_line(Arena *arena, const char *text) {
  Text line = text_open(arena);
  while (text && *(text += strspn(text, " \t\n"))) {
    const size_t length = strcspn(text, " \t\n");
    text_separate(&line, " ");
    text_append_bytes(&line, text, length);
    text += length;
  }
  return str_clip(arena, line.data, LONGEST_SUMMARY);
}

// Ranking comes first and alone, so that only the few winners pay for a snippet.
static bool match(const Index *index, const char *pattern, const Json *limit, Json *result,
                  Error *error) {
  Arena *arena = index->arena;
  Json *values = one_value(arena, json_string(arena, pattern));
  const Json *total = store_read(index->store, arena,
                                 "SELECT count(*) FROM words WHERE words MATCH ?", values, error);
  json_push(values, limit);
  Json *entries = read_entries(
      index,
      "WITH best AS MATERIALIZED (SELECT rowid AS number, bm25(words, 12, 8, 4, 1) AS score"
      "  FROM words WHERE words MATCH ?1 ORDER BY score LIMIT ?2) "
      "SELECT id, files.title, category, files.summary,"
      "  snippet(words, 3, '**', '**', '...', 24) AS snippet, evidence "
      "FROM best CROSS JOIN files USING (number) CROSS JOIN words "
      "WHERE words MATCH ?1 AND words.rowid = number ORDER BY score, id",
      values, error);
  JSON_EACH (entry, entries)
    json_set_string(entry, "snippet", on_one_line(arena, json_get_text(entry, "snippet")));
  json_set(result, "entries", entries);
  json_set(result, "total", json_first(json_first(total)));
  return total && entries;
}

static bool answer_search(const Index *index, const Json *args, Json *result, Error *error) {
  Arena *arena = index->arena;
  const Strings patterns = query_patterns(arena, json_get_text(args, "query"));
  json_set_array(result, "entries");
  json_set_int(result, "total", 0);
  for (size_t i = 0; i < patterns.count && !json_get_int(result, "total", 0); i++) {
    if (!match(index, patterns.items[i], json_get(args, "limit"), result, error)) return false;
  }
  const Json *problems = store_read(
      index->store, arena,
      "SELECT path, problem AS message FROM files WHERE problem IS NOT NULL ORDER BY path LIMIT ?",
      one_value(arena, json_int(arena, MOST_PROBLEMS)), error);
  if (json_count(problems)) json_set(result, "problems", problems);
  return problems;
}

bool index_search(const Workspace *workspace, const char *query, int64_t limit, Json *result,
                  Error *error) {
  Json *args = json_object(json_arena(result));
  json_set_string(args, "query", query);
  json_set_int(args, "limit", limit ? limit : -1);
  return ask(workspace, answer_search, args, result, error);
}

static bool answer_selection(const Index *index, const Json *args, Json *result, Error *error) {
  const char *sql = str_format(index->arena,
                               "SELECT id, path, title, summary, trigger, weight, evidence "
                               "FROM files WHERE path LIKE '%%.md' AND %s ORDER BY path",
                               json_get_text(args, "condition"));
  const Json *entries = read_entries(index, sql, json_get(args, "values"), error);
  json_set(result, "entries", entries);
  return entries;
}

static Json *select_where(Arena *arena, const Workspace *workspace, const char *condition,
                          const Json *values, Error *error) {
  Json *args = json_object(arena);
  Json *result = json_object(arena);
  json_set_string(args, "condition", condition);
  json_set(args, "values", values);
  return ask(workspace, answer_selection, args, result, error) ? json_get(result, "entries") : NULL;
}

Json *index_list(Arena *arena, const Workspace *workspace, Error *error) {
  return select_where(arena, workspace, "1", NULL, error);
}

Json *index_find(Arena *arena, const Workspace *workspace, const char *id, Error *error) {
  return select_where(arena, workspace, "id = ?", one_value(arena, json_string(arena, id)), error);
}

Json *index_triggered(Arena *arena, const Workspace *workspace, Error *error) {
  return select_where(arena, workspace, "trigger IS NOT NULL", NULL, error);
}
