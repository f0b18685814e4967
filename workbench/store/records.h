// What the store holds. docs/formats.md describes each record's fields.
#pragma once

#include "plan/plan.h"
#include "store/store.h"

typedef enum { TABLE_SOURCES, TABLE_PLANS, TABLE_RUNS, TABLE_COUNT } Table;

const char *table_name(Table table);

// A record that is there already stays as it is. Fails if a field is missing or of the wrong kind.
bool records_add(Store *store, Table table, const Json *record, int64_t *added, Error *error);

typedef enum { ORDER_ANY, ORDER_NEWEST, ORDER_FASTEST } Order;

// The records whose fields equal the members of `where`, which may be NULL. ORDER_FASTEST leaves
// out runs with no time. A `limit` of 0 is none.
Json *records_find(Store *store, Arena *arena, Table table, const Json *where, Order order,
                   int64_t limit, Error *error);

// The records that were added after row `*cursor`, oldest first. Moves the cursor past them.
Json *records_since(Store *store, Arena *arena, Table table, int64_t *cursor, Error *error);

// The runs whose id starts with `prefix`: at most two.
Json *records_find_run(Store *store, Arena *arena, const char *prefix, Error *error);

// SQL that holds for `run`, a row of runs, unless its program was ever wrong or faulted on the same
// question.
#define RUN_NEVER_FAILED                                                                       \
  "NOT EXISTS (SELECT 1 FROM runs AS failed WHERE failed.program_hash = run.program_hash AND " \
  "failed.op_hash = run.op_hash AND failed.judge = run.judge AND "                             \
  "failed.verdict IN ('wrong', 'fault'))"

// Keeps a version of a plan with every file that it was made from.
bool records_add_plan(Store *store, const Plan *plan, Error *error);

// Notes are answers that can be worked out again, kept under a key. `value` is NULL if there is
// none.
bool notes_get(Store *store, Arena *arena, const char *key, Json **value, Error *error);
bool notes_set(Store *store, const char *key, const Json *value, Error *error);
