#include "store/records.h"

#include <string.h>

#include "store/database.h"
#include "store/plans.h"
#include "store/run.h"

static const Member SOURCE_SHAPE[] = {
    {.name = "hash", MEMBER_TEXT}, {.name = "text", MEMBER_TEXT}, {0}};
static const Member NOTE_SHAPE[] = {
    {.name = "key", MEMBER_TEXT}, {.name = "value", MEMBER_TEXT}, {0}};

// Each shape lists its table's columns in their order.
static const struct {
  const char *name;
  const Member *shape;
} TABLES[TABLE_COUNT] = {
    [TABLE_SOURCES] = {"sources", SOURCE_SHAPE},
    [TABLE_PLANS] = {"plans", STORED_PLAN_SHAPE},
    [TABLE_RUNS] = {"runs", RUN_SHAPE},
    [TABLE_NOTES] = {"notes", NOTE_SHAPE},
};

const char *table_name(Table table) {
  return TABLES[table].name;
}

bool table_of_member(const Json *member, Table *table, Error *error) {
  for (*table = 0; *table < TABLE_COUNT; (*table)++) {
    if (member && str_equal(json_key(member), table_name(*table))) return true;
  }
  error_set(error, ERROR_BAD_INPUT, "this is no record of a source, a plan or a run");
  return HINT(error, "use a file that kwb wrote, and the same version of kwb on both sides");
}

const char *record_line(Table table, const Json *record) {
  Arena *arena = json_arena(record);
  return str_format(arena, "{\"%s\":%s}\n", table_name(table), json_print(arena, record));
}

static const char *find_damage(Arena *arena, Table table, const Json *record) {
  const char *text = json_get_text(record, table == TABLE_NOTES ? "value" : "text");
  Error unreadable;
  if (table == TABLE_NOTES && !json_parse(arena, text, strlen(text), NULL, &unreadable))
    return "this note is not JSON";
  if (table == TABLE_RUNS && json_get_number(record, "time_us") <= 0)
    return "a time must be above zero";
  if (table != TABLE_SOURCES) return NULL;
  const Digest digest = hash_of(text, strlen(text));
  return str_equal(digest.hex, json_get_text(record, "hash"))
             ? NULL
             : "this source does not match its hash";
}

bool records_add(Store *store, Table table, const Json *record, int64_t *added, Error *error) {
  SCRATCH(arena);
  if (!shape_check(TABLES[table].shape, record, error)) return false;
  const char *damage = find_damage(arena, table, record);
  if (damage) {
    error_set(error, ERROR_BAD_INPUT, "%s", damage);
    return HINT(error, "the file was changed; export it again");
  }
  Text places = text_open(arena);
  Json *values = json_array(arena);
  for (const Member *member = TABLES[table].shape; member->name; member++) {
    text_separate(&places, ", ");
    text_append(&places, "?");
    json_push(values, json_get(record, member->name));
  }
  const char *sql =
      str_format(arena, "INSERT OR %s INTO %s VALUES (%s)",
                 table == TABLE_NOTES ? "REPLACE" : "IGNORE", table_name(table), places.data);
  return store_write(store, sql, values, added, error);
}

bool records_count(Store *store, Table table, int64_t *count, Error *error) {
  SCRATCH(arena);
  const char *sql = str_format(arena, "SELECT count(*) FROM %s", table_name(table));
  return store_count(store, sql, NULL, count, error);
}

typedef struct {
  Table table;
  int64_t row;  // the last one seen
  RecordVisitor visit;
  void *context;
} Walk;

static bool visit_row(void *context, Json *row, Error *error) {
  Walk *walk = context;
  walk->row = json_get_int(row, "row", 0);
  json_remove(row, "row");
  return !walk->visit || (row_restore(TABLES[walk->table].shape, row, error) &&
                          walk->visit(walk->context, walk->table, row, error));
}

static bool walk_table(Store *store, Walk *walk, const char *order, Error *error) {
  SCRATCH(arena);
  const char *name = table_name(walk->table);
  const char *end = walk->row < 0 ? str_format(arena, "(SELECT max(rowid) FROM %s)", name) : "";
  const char *after =
      walk->row ? str_format(arena, "WHERE rowid > %s %lld", end, (long long)walk->row) : "";
  const char *sql =
      str_format(arena, "SELECT *, rowid AS row FROM %s %s ORDER BY %s", name, after, order);
  return store_each(store, sql, NULL, visit_row, walk, error);
}

bool records_since(Store *store, Table table, int64_t *cursor, RecordVisitor visit, void *context,
                   Error *error) {
  Walk walk = {table, *cursor, visit, context};
  const bool ok = walk_table(store, &walk, "rowid", error);
  *cursor = MAX_OF(walk.row, 0);
  return ok;
}

bool records_each(Store *store, Table table, RecordVisitor visit, void *context, Error *error) {
  Walk walk = {table, 0, visit, context};
  return walk_table(store, &walk, table == TABLE_RUNS ? "at, id" : "1", error);
}

bool notes_get(Store *store, Arena *arena, const char *key, Json **value, Error *error) {
  static const Member VALUE[] = {{.name = "value", MEMBER_OBJECT}, {0}};
  const char *sql = "SELECT value FROM notes WHERE key = ?";
  const Json *rows = store_read(store, arena, sql, TEXTS(arena, key), error);
  Json *row = json_first(rows);
  const bool ok = rows && (!row || row_restore(VALUE, row, error));
  *value = ok ? json_get(row, "value") : NULL;
  return ok;
}

bool notes_set(Store *store, const char *key, const Json *value, Error *error) {
  SCRATCH(arena);
  Json *note = json_object(arena);
  json_set_string(note, "key", key);
  json_set_string(note, "value", json_print(arena, value));
  return records_add(store, TABLE_NOTES, note, NULL, error);
}
