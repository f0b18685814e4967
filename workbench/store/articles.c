#include "store/articles.h"

#include "store/database.h"

Store *articles_open(const char *path) {
  static const char *const SCHEMA[] = {
      "CREATE TABLE files (number INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INTEGER, id TEXT,"
      "  category TEXT, title TEXT, summary TEXT, trigger TEXT, unless TEXT, weight TEXT,"
      "  evidence TEXT, problem TEXT);"
      "CREATE INDEX files_by_id ON files (id);"
      "CREATE INDEX files_by_stamp ON files (stamp);"
      "CREATE INDEX faulty_files ON files (path) WHERE problem IS NOT NULL;"
      "CREATE VIRTUAL TABLE words USING fts5 (title, tags, summary, body, tokenize = porter);"
      "CREATE TRIGGER file_removed AFTER DELETE ON files"
      "  BEGIN DELETE FROM words WHERE rowid = old.number; END;"
      "CREATE TABLE state (fingerprint INTEGER);"
      "INSERT INTO state VALUES (0);",
      NULL,
  };
  return store_open_with(path, SCHEMA);
}

bool articles_add(Store *index, const IndexedArticle *article, Error *error) {
  SCRATCH(arena);
  Json *facts = TEXTS(arena, article->path, article->id, article->category, article->title,
                      article->summary, article->trigger, article->unless, article->weight,
                      article->evidence, article->problem);
  json_push(facts, json_int(arena, article->stamp));
  const Json *words = TEXTS(arena, article->title, article->tags, article->summary, article->body);
  return store_write(index,
                     "INSERT OR IGNORE INTO files (path, id, category, title, summary, trigger,"
                     "  unless, weight, evidence, problem, stamp)"
                     "  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     facts, NULL, error) &&
         store_write(index,
                     "INSERT INTO words (rowid, title, tags, summary, body)"
                     "  SELECT last_insert_rowid(), ?, ?, ?, ? WHERE changes() > 0",
                     words, NULL, error);
}

static bool write_number(Store *index, const char *sql, int64_t number, Error *error) {
  SCRATCH(arena);
  Json *values = json_array(arena);
  json_push(values, json_int(arena, number));
  return store_write(index, sql, values, NULL, error);
}

bool articles_remove(Store *index, int64_t stamp, Error *error) {
  return write_number(index, "DELETE FROM files WHERE stamp = ?", stamp, error);
}

bool articles_fingerprint(Store *index, int64_t *fingerprint, Error *error) {
  return store_count(index, "SELECT fingerprint FROM state", NULL, fingerprint, error);
}

bool articles_set_fingerprint(Store *index, int64_t fingerprint, Error *error) {
  return write_number(index, "UPDATE state SET fingerprint = ?", fingerprint, error);
}

Json *articles_stamps(Store *index, Arena *arena, Error *error) {
  return store_read(index, arena, "SELECT stamp FROM files", NULL, error);
}

Json *articles_find(Store *index, Arena *arena, const char *id, bool with_trigger, Error *error) {
  const char *sql =
      str_format(arena,
                 "SELECT id, path, title, summary, trigger, unless, weight, evidence "
                 "FROM files WHERE path LIKE '%%.md' AND %s AND %s ORDER BY path",
                 id ? "id = ?" : "? IS NULL", with_trigger ? "trigger IS NOT NULL" : "1");
  return store_read(index, arena, sql, TEXTS(arena, id), error);
}

bool articles_count(Store *index, const char *pattern, int64_t *count, Error *error) {
  SCRATCH(arena);
  if (!pattern) return store_count(index, "SELECT count(*) FROM files", NULL, count, error);
  return store_count(index, "SELECT count(*) FROM words WHERE words MATCH ?", TEXTS(arena, pattern),
                     count, error);
}

// A query for the numbers of the entries that are found. It adds what it binds to `values`.
static const char *select_found(Arena *arena, const ArticleSearch *search, Json *values) {
  Text hits = text_open(arena);
  EACH (term, search->patterns) {
    const char *const patterns[] = {term->pattern,
                                    str_format(arena, "{title tags} : (%s)", term->pattern)};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
      text_separate(&hits, " UNION ALL ");
      text_append(&hits, "SELECT rowid AS number, ? AS weight FROM words WHERE words MATCH ?");
      json_push(values, json_number(arena, term->weight));
      json_push(values, json_string(arena, patterns[i]));
    }
  }
  json_push(values, json_number(arena, search->least_weight));
  return str_format(arena, "SELECT number FROM (%s) GROUP BY number HAVING sum(weight) >= ?",
                    hits.data);
}

// Ranking comes first and alone, so that only the few winners pay for a snippet.
Json *articles_match(Store *index, Arena *arena, const ArticleSearch *search, int64_t *total,
                     Error *error) {
  Json *values = json_array(arena);
  const char *sql =
      str_format(arena,
                 "WITH found AS MATERIALIZED (%s),"
                 "  best AS MATERIALIZED (SELECT rowid AS number, bm25(words, 12, 8, 4, 1) AS score"
                 "    FROM words WHERE words MATCH ? AND +rowid IN found ORDER BY score LIMIT ?) "
                 "SELECT id, files.title, category, files.summary,"
                 "  snippet(words, 3, '**', '**', '...', 24) AS snippet, evidence,"
                 "  (SELECT count(*) FROM found) AS total "
                 "FROM best CROSS JOIN files USING (number) CROSS JOIN words "
                 "WHERE words MATCH ? AND words.rowid = number ORDER BY score, id",
                 select_found(arena, search, values));
  json_push(values, json_string(arena, search->ranking));
  json_push(values, json_int(arena, sql_limit(search->limit)));
  json_push(values, json_string(arena, search->ranking));
  Json *entries = store_read(index, arena, sql, values, error);
  *total = json_get_int(json_first(entries), "total", 0);
  JSON_EACH (entry, entries) json_remove(entry, "total");
  return entries;
}

Json *articles_problems(Store *index, Arena *arena, Error *error) {
  static const char SQL[] =
      "SELECT path, problem AS message FROM files WHERE problem IS NOT NULL ORDER BY path LIMIT 5";
  return store_read(index, arena, SQL, NULL, error);
}
