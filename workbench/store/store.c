#include "store/store.h"

#include <sqlite3.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"

enum { APPLICATION_ID = 0x6B776231, BUSY_TIMEOUT_S = 60 };

// Step i takes the schema from version i to i + 1. A released step never changes.
static const char *const MIGRATIONS[] = {
    "CREATE TABLE sources (hash TEXT PRIMARY KEY, text TEXT NOT NULL);"
    "CREATE TABLE plans (hash TEXT PRIMARY KEY, name TEXT NOT NULL, op TEXT NOT NULL, parent TEXT,"
    "  files TEXT NOT NULL);"
    "CREATE TABLE runs (id TEXT PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL, op TEXT NOT "
    "NULL,"
    "  op_hash TEXT NOT NULL, plan TEXT NOT NULL, plan_hash TEXT NOT NULL, program_hash TEXT NOT "
    "NULL,"
    "  params TEXT NOT NULL, tiling TEXT NOT NULL, target TEXT NOT NULL, device TEXT NOT NULL,"
    "  toolchain TEXT NOT NULL, judge INTEGER NOT NULL, verdict TEXT NOT NULL, checked INTEGER NOT "
    "NULL,"
    "  cache TEXT, time_us REAL, detail TEXT NOT NULL);"
    "CREATE INDEX runs_by_question ON runs (op_hash, device, time_us);"
    "CREATE INDEX runs_by_program ON runs (program_hash);"
    "CREATE INDEX runs_by_plan ON runs (plan, at);"
    "CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);",
    NULL,
};

struct Store {
  Arena *arena;
  const char *path;
  Strings migrations;
  sqlite3 *db;
};

static bool fail(const Store *store, Error *error) {
  const int code = sqlite3_errcode(store->db);
  error_set(error, ERROR_STORE, "cannot use the store %s: %s", store->path,
            sqlite3_errmsg(store->db));
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    return HINT(
        error,
        "it is damaged, and was left as it is; move it away to start anew, or rescue it with "
        "`sqlite3 FILE .recover`");
  }
  if (code == SQLITE_FULL || code == SQLITE_IOERR) {
    return HINT(error, "the disk may be full: free some space and run the command again; earlier "
                       "results are safe");
  }
  if (code == SQLITE_BUSY)
    return HINT(error, "another process has held it for a minute; stop that one");
  return HINT(error, "check the permissions, or choose another folder with --workspace");
}

// SQLite does not wait by itself where that could deadlock, as in switching a new file to WAL.
static bool execute(Store *store, const char *sql, Error *error) {
  const double deadline = clock_seconds() + BUSY_TIMEOUT_S;
  int status;
  while ((status = sqlite3_exec(store->db, sql, NULL, NULL, NULL)) == SQLITE_BUSY &&
         clock_seconds() < deadline) {
    clock_sleep(0.005);
  }
  return status == SQLITE_OK || fail(store, error);
}

static int bind_value(sqlite3_stmt *statement, int index, Arena *arena, const Json *value) {
  if (json_is_int(value)) return sqlite3_bind_int64(statement, index, json_as_int(value, 0));
  switch (json_kind(value)) {
    case JSON_NULL: return sqlite3_bind_null(statement, index);
    case JSON_BOOL: return sqlite3_bind_int(statement, index, json_is_true(value));
    case JSON_NUMBER: return sqlite3_bind_double(statement, index, json_as_number(value));
    default:
      return sqlite3_bind_text(statement, index, json_display(arena, value), -1, SQLITE_STATIC);
  }
}

static Json *column_value(Arena *arena, sqlite3_stmt *statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL: return json_null(arena);
    case SQLITE_INTEGER: return json_int(arena, sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT: return json_number(arena, sqlite3_column_double(statement, column));
    default: return json_string(arena, (const char *)sqlite3_column_text(statement, column));
  }
}

static Json *run_statement(Store *store, Arena *arena, const char *sql, const Json *values,
                           Error *error) {
  sqlite3_stmt *statement = NULL;
  int status = sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL);
  int index = 1;
  JSON_EACH (value, values) {
    if (status == SQLITE_OK) status = bind_value(statement, index++, arena, value);
  }
  Json *rows = json_array(arena);
  while ((status == SQLITE_OK || status == SQLITE_ROW) &&
         (status = sqlite3_step(statement)) == SQLITE_ROW) {
    Json *row = json_push_object(rows);
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
      json_set(row, sqlite3_column_name(statement, column), column_value(arena, statement, column));
    }
  }
  const bool ok = status == SQLITE_DONE || fail(store, error);
  sqlite3_finalize(statement);
  return ok ? rows : NULL;
}

static bool read_version(Store *store, int64_t *version, Error *error) {
  Arena *arena = arena_open();
  const Json *rows = run_statement(
      store, arena,
      "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) AS parts "
      "FROM pragma_user_version, pragma_application_id",
      NULL, error);
  *version = json_get_int(json_first(rows), "user_version", 0);
  const bool is_ours = json_get_int(json_first(rows), "application_id", 0) == APPLICATION_ID;
  const bool is_new = *version == 0 && json_get_int(json_first(rows), "parts", 0) == 0;
  const bool ok = rows != NULL;
  arena_close(arena);
  if (!ok) return false;
  if ((!is_ours && !is_new) || *version < 0) {
    error_set(error, ERROR_STORE, "%s is a database, but not a store of kwb", store->path);
    return HINT(error, "it was left as it is; move it away");
  }
  if (*version <= (int64_t)store->migrations.count) return true;
  error_set(error, ERROR_STORE,
            "the store %s has version %lld, and this kwb knows versions up to %zu", store->path,
            (long long)*version, store->migrations.count);
  return HINT(error, "it was left as it is; upgrade kwb, or use another workspace");
}

static bool migrate(Store *store, Error *error) {
  int64_t version = 0;
  if (!read_version(store, &version, error)) return false;
  if (version == (int64_t)store->migrations.count) return true;
  if (!execute(store, "PRAGMA journal_mode = WAL", error) ||
      !execute(store, "BEGIN IMMEDIATE", error))
    return false;

  bool ok = read_version(store, &version, error);  // another process may have got there first
  for (size_t step = (size_t)version; ok && step < store->migrations.count; step++)
    ok = execute(store, store->migrations.items[step], error);
  char stamp[96];
  snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %zu",
           APPLICATION_ID, store->migrations.count);
  return store_end(store, ok && execute(store, stamp, error), error);
}

static bool ensure_open(Store *store, Error *error) {
  if (store->db) return true;
  if (!folder_make(path_folder(store->arena, store->path), error)) return false;
  const bool ok = (sqlite3_open(store->path, &store->db) == SQLITE_OK || fail(store, error)) &&
                  sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_S * 1000) == SQLITE_OK &&
                  migrate(store, error) && execute(store, "PRAGMA synchronous = NORMAL", error);
  if (ok) return true;
  sqlite3_close(store->db);
  store->db = NULL;
  return false;
}

Store *store_open(const char *path) {
  return store_open_with(path, MIGRATIONS);
}

Store *store_open_with(const char *path, const char *const *migrations) {
  Arena *arena = arena_open();
  Store *store = NEW(arena, Store);
  *store = (Store){arena, str_copy(arena, path), strings_of(migrations), NULL};
  return store;
}

void store_close(Store *store) {
  if (!store) return;
  sqlite3_close(store->db);
  arena_close(store->arena);
}

Json *store_read(Store *store, Arena *arena, const char *sql, const Json *values, Error *error) {
  if (!store->db && !file_exists(store->path)) return json_array(arena);
  return ensure_open(store, error) ? run_statement(store, arena, sql, values, error) : NULL;
}

bool store_write(Store *store, const char *sql, const Json *values, int64_t *changed,
                 Error *error) {
  Arena *arena = arena_open();
  const bool ok = ensure_open(store, error) && run_statement(store, arena, sql, values, error);
  if (ok && changed) *changed += sqlite3_changes(store->db);
  arena_close(arena);
  return ok;
}

bool store_begin(Store *store, Error *error) {
  return ensure_open(store, error) && execute(store, "BEGIN IMMEDIATE", error);
}

bool store_end(Store *store, bool ok, Error *error) {
  if (ok && execute(store, "COMMIT", error)) return true;
  if (store->db) sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
  return false;
}
