#include "front/parcel/records.h"

#include <string.h>

#include "base/schema.h"

// These keep a parcel at a few megabytes. A run that is left out is measured again if need be.
enum { MOST_CHECKED_RUNS = 2000, MOST_SCREENED_RUNS = 5000, MOST_NOTES = 500 };

static void write_line(Text *lines, const char *table, const Json *record) {
  text_printf(lines, "{\"%s\":%s}\n", table, json_print(json_arena(record), record));
}

static const Json *write_found(Store *store, Table table, const Json *where, int64_t limit,
                               Text *lines, Error *error) {
  const Order order = table == TABLE_RUNS ? ORDER_NEWEST : ORDER_ANY;
  const Json *found = records_find(store, json_arena(where), table, where, order, limit, error);
  JSON_EACH (record, found) write_line(lines, table_name(table), record);
  return found;
}

// One pass goes along however old it is, since a version that has passed is never overwritten.
static bool write_version(Store *store, const Json *plan, Strings *sources, Text *lines,
                          Error *error) {
  Arena *arena = json_arena(plan);
  JSON_EACH (hash, json_get(plan, "files")) {
    if (strings_contain(*sources, json_text(hash))) continue;
    LIST_PUSH(arena, *sources, json_text(hash));
    Json *source = json_object(arena);
    json_set(source, "hash", hash);
    if (!write_found(store, TABLE_SOURCES, source, 1, lines, error)) return false;
  }
  Json *pass = json_object(arena);
  json_set(pass, "plan", json_get(plan, "name"));
  json_set(pass, "plan_hash", json_get(plan, "hash"));
  json_set_bool(pass, "checked", true);
  return write_found(store, TABLE_RUNS, pass, 1, lines, error);
}

static bool write_op(Store *store, Arena *arena, const char *op, bool searches, Text *lines,
                     Error *error) {
  Json *where = json_object(arena);
  json_set_string(where, "op", op);
  Strings sources = {0};
  const Json *plans = write_found(store, TABLE_PLANS, where, 0, lines, error);
  JSON_EACH (plan, plans) {
    if (!write_version(store, plan, &sources, lines, error)) return false;
  }
  json_set_bool(where, "checked", true);
  if (!plans || !write_found(store, TABLE_RUNS, where, MOST_CHECKED_RUNS, lines, error))
    return false;
  json_set_bool(where, "checked", false);
  if (searches) return write_found(store, TABLE_RUNS, where, MOST_SCREENED_RUNS, lines, error);
  // Any other call needs only those that overrule a pass.
  json_set_string(where, "verdict", "wrong");
  if (!write_found(store, TABLE_RUNS, where, MOST_CHECKED_RUNS, lines, error)) return false;
  json_set_string(where, "verdict", "fault");
  return write_found(store, TABLE_RUNS, where, MOST_CHECKED_RUNS, lines, error);
}

static bool write_notes(Store *store, Arena *arena, int64_t *after, Text *lines, Error *error) {
  Json *values = json_array(arena);
  json_push(values, json_int(arena, *after));
  json_push(values, json_int(arena, MOST_NOTES));
  const Json *notes = store_read(
      store, arena,
      "SELECT rowid AS row, key, value FROM notes WHERE rowid > ? ORDER BY rowid DESC LIMIT ?",
      values, error);
  *after = json_get_int(json_first(notes), "row", *after);
  JSON_EACH (note, notes) {
    json_remove(note, "row");
    if (lines) write_line(lines, "notes", note);
  }
  return notes;
}

bool records_write_lines(Store *store, Strings ops, bool searches, Text *lines, Error *error) {
  Arena *arena = arena_open();
  int64_t start = 0;
  bool ok = write_notes(store, arena, &start, lines, error);
  EACH (op, ops) ok = ok && write_op(store, arena, *op, searches, lines, error);
  arena_close(arena);
  return ok;
}

// Runs are read first and written last, so that none arrives ahead of its plan.
bool records_write_new(Store *store, Cursor *cursor, Text *lines, Error *error) {
  Arena *arena = arena_open();
  const Json *found[TABLE_COUNT] = {0};
  bool ok = true;
  for (int table = TABLE_COUNT - 1; ok && table >= 0; table--) {
    found[table] = records_since(store, arena, (Table)table, &cursor->rows[table], error);
    ok = found[table];
  }
  for (int table = 0; ok && lines && table < TABLE_COUNT; table++) {
    JSON_EACH (record, found[table]) write_line(lines, table_name((Table)table), record);
  }
  ok = ok && write_notes(store, arena, &cursor->notes, lines, error);
  arena_close(arena);
  return ok;
}

static bool take_note(Store *store, const Json *note, Error *error) {
  static const Key KEYS[] = {
      {"key", IS_STRING | IS_REQUIRED}, {"value", IS_STRING | IS_REQUIRED}, {0}};
  if (!schema_check(note, KEYS, error)) return false;
  const char *text = json_get_text(note, "value");
  const Json *value = json_parse(json_arena(note), text, strlen(text), NULL, error);
  return value && notes_set(store, json_get_text(note, "key"), value, error);
}

bool records_take_line(Store *store, const Json *member, Error *error) {
  if (str_equal(json_key(member), "notes")) return take_note(store, member, error);
  for (int table = 0; table < TABLE_COUNT; table++) {
    if (str_equal(json_key(member), table_name((Table)table)))
      return records_add(store, (Table)table, member, NULL, error);
  }
  error_set(error, ERROR_BAD_INPUT, "this line is no part of a parcel or of its answer");
  return HINT(error, "use the same version of kwb on both machines");
}
