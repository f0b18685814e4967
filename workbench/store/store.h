// The store: one SQLite file that any number of processes may read and write at once.
// It is opened when first used, and created when first written. One that is damaged, or of a newer
// version, gives an ERROR_STORE and is left exactly as it is.
#pragma once

#include "base/json.h"

typedef struct Store Store;

Store *store_open(const char *path);
void store_close(Store *store);

// A database with tables of the caller's own. `migrations` end in NULL, and outlive the store.
Store *store_open_with(const char *path, const char *const *migrations);

// One statement, whose ?s take the items of the array `values` (which may be NULL); lists and
// objects go in as JSON text. Returns its rows as objects, or NULL. No store reads as no rows.
Json *store_read(Store *store, Arena *arena, const char *sql, const Json *values, Error *error);

// The same for a statement that changes something. Adds the number of changed rows to `changed`.
bool store_write(Store *store, const char *sql, const Json *values, int64_t *changed, Error *error);

// Between these, writes take effect all together or not at all. `store_end` returns `ok` if it
// could commit.
bool store_begin(Store *store, Error *error);
bool store_end(Store *store, bool ok, Error *error);
