#include "store/records.h"

#include <string.h>

#include "base/schema.h"

enum { TEXT = IS_STRING | IS_REQUIRED, OBJECT = IS_OBJECT | IS_REQUIRED };

static const Key SOURCE_FIELDS[] = {{"hash", TEXT}, {"text", TEXT}, {0}};

static const Key PLAN_FIELDS[] = {
    {"hash", TEXT},    {"name", TEXT},
    {"op", TEXT},      {"parent", IS_STRING | IS_NULL},
    {"files", OBJECT}, {0},
};

static const Key RUN_FIELDS[] = {
    {"id", TEXT},
    {"at", TEXT},
    {"kind", TEXT},
    {"op", TEXT},
    {"op_hash", TEXT},
    {"plan", TEXT},
    {"plan_hash", TEXT},
    {"program_hash", TEXT},
    {"params", OBJECT},
    {"tiling", OBJECT},
    {"target", TEXT},
    {"device", TEXT},
    {"toolchain", TEXT},
    {"judge", IS_NUMBER | IS_REQUIRED},
    {"verdict", TEXT},
    {"checked", IS_BOOL | IS_REQUIRED},
    {"cache", IS_STRING | IS_NULL},
    {"time_us", IS_NUMBER | IS_NULL},
    {"detail", OBJECT},
    {0},
};

static const struct {
  const char *name;
  const Key *fields;
} TABLES[TABLE_COUNT] = {
    [TABLE_SOURCES] = {"sources", SOURCE_FIELDS},
    [TABLE_PLANS] = {"plans", PLAN_FIELDS},
    [TABLE_RUNS] = {"runs", RUN_FIELDS},
};

const char *table_name(Table table) {
  return TABLES[table].name;
}

bool records_add(Store *store, Table table, const Json *record, int64_t *added, Error *error) {
  if (!schema_check(record, TABLES[table].fields, error)) return false;
  Arena *arena = arena_open();
  Text columns = text_open(arena);
  Text places = text_open(arena);
  Json *values = json_array(arena);
  for (const Key *field = TABLES[table].fields; field->name; field++) {
    text_separate(&columns, ", ");
    text_separate(&places, ", ");
    text_append(&columns, field->name);
    text_append(&places, "?");
    json_push(values, json_get(record, field->name));
  }
  const char *sql = str_format(arena, "INSERT OR IGNORE INTO %s (%s) VALUES (%s)",
                               TABLES[table].name, columns.data, places.data);
  const bool ok = store_write(store, sql, values, added, error);
  arena_close(arena);
  return ok;
}

static Json *parse_stored(Arena *arena, const char *text, Error *error) {
  Json *json = text ? json_parse(arena, text, strlen(text), NULL, error) : NULL;
  if (json) return json;
  error_set(error, ERROR_STORE, "a record in the store is damaged");
  error_hint(error, "the store was left as it is; move .kwb/store.db away to start anew");
  return NULL;
}

// SQLite has only text and numbers: this gives objects and bools their kinds back.
static Json *restore_kinds(Table table, Json *rows, Error *error) {
  JSON_EACH (row, rows) {
    for (const Key *field = TABLES[table].fields; field->name; field++) {
      if (field->kinds & IS_BOOL)
        json_set_bool(row, field->name, json_get_int(row, field->name, 0));
      if (!(field->kinds & IS_OBJECT)) continue;
      const Json *object = parse_stored(json_arena(row), json_get_text(row, field->name), error);
      if (!object) return NULL;
      json_set(row, field->name, object);
    }
  }
  return rows;
}

Json *records_find(Store *store, Arena *arena, Table table, const Json *where, Order order,
                   int64_t limit, Error *error) {
  static const char *const ORDERS[] = {
      [ORDER_ANY] = " ORDER BY 1",
      [ORDER_NEWEST] = " ORDER BY at DESC, rowid DESC",
      [ORDER_FASTEST] = " AND time_us IS NOT NULL ORDER BY time_us, at",
  };
  Text sql = text_open(arena);
  Json *values = json_array(arena);
  text_printf(&sql, "SELECT * FROM %s WHERE 1", TABLES[table].name);
  for (const Key *field = TABLES[table].fields; field->name; field++) {
    const Json *value = json_get(where, field->name);
    if (!value) continue;
    text_printf(&sql, " AND %s IS ?", field->name);
    json_push(values, value);
  }
  text_printf(&sql, "%s LIMIT %lld", ORDERS[order], limit ? (long long)limit : -1LL);
  return restore_kinds(table, store_read(store, arena, sql.data, values, error), error);
}

Json *records_since(Store *store, Arena *arena, Table table, int64_t *cursor, Error *error) {
  const char *sql =
      str_format(arena, "SELECT rowid AS row, * FROM %s WHERE rowid > %lld ORDER BY 1",
                 TABLES[table].name, (long long)*cursor);
  Json *rows = store_read(store, arena, sql, NULL, error);
  JSON_EACH (row, rows) {
    *cursor = json_get_int(row, "row", *cursor);
    json_remove(row, "row");
  }
  return restore_kinds(table, rows, error);
}

Json *records_find_run(Store *store, Arena *arena, const char *prefix, Error *error) {
  Json *values = json_array(arena);
  json_push(values, json_string(arena, prefix));
  const char *sql = "SELECT * FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2";
  return restore_kinds(TABLE_RUNS, store_read(store, arena, sql, values, error), error);
}

static bool add_source(Store *store, const char *path, const char *text, Json *files,
                       Error *error) {
  const Digest digest = hash_of(text, strlen(text));
  Json *source = json_object(json_arena(files));
  json_set_string(source, "hash", digest.hex);
  json_set_string(source, "text", text);
  json_set_string(files, path, digest.hex);
  return records_add(store, TABLE_SOURCES, source, NULL, error);
}

static bool add_version(Store *store, const Plan *plan, Json *record, Error *error) {
  json_set_string(record, "name", plan->name);
  json_set_string(record, "op", plan->op->name);
  json_set_string(record, "parent", json_get_text(plan->json, "parent"));
  Json *files = json_set_object(record, "files");
  bool ok = store_begin(store, error);
  EACH (file, plan->definitions) ok = ok && add_source(store, file->path, file->text, files, error);
  EACH (unit, plan->units) {
    EACH (file, unit->sources)
      ok = ok && add_source(store, file->path, file->written, files, error);
  }
  return store_end(store, ok && records_add(store, TABLE_PLANS, record, NULL, error), error);
}

bool records_add_plan(Store *store, const Plan *plan, Error *error) {
  Arena *arena = arena_open();
  Json *record = json_object(arena);
  json_set_string(record, "hash", plan->digest.hex);
  const Json *known = records_find(store, arena, TABLE_PLANS, record, ORDER_ANY, 1, error);
  const bool ok = known && (json_count(known) || add_version(store, plan, record, error));
  arena_close(arena);
  return ok;
}

bool notes_get(Store *store, Arena *arena, const char *key, Json **value, Error *error) {
  Json *values = json_array(arena);
  json_push(values, json_string(arena, key));
  const Json *rows =
      store_read(store, arena, "SELECT value FROM notes WHERE key = ?", values, error);
  *value = json_count(rows) ? parse_stored(arena, json_get_text(json_first(rows), "value"), error)
                            : NULL;
  return rows && (*value || !json_count(rows));
}

bool notes_set(Store *store, const char *key, const Json *value, Error *error) {
  Arena *arena = arena_open();
  Json *values = json_array(arena);
  json_push(values, json_string(arena, key));
  json_push(values, json_string(arena, json_print(arena, value)));
  const bool ok =
      store_write(store, "INSERT OR REPLACE INTO notes VALUES (?, ?)", values, NULL, error);
  arena_close(arena);
  return ok;
}
