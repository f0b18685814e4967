// Finding the entries that a query is about, which may be none.
#pragma once

#include "store/store.h"

// Sets `entries`, `total`, and if there are any, `unknown_words` and `problems`.
bool search_articles(Store *index, const char *text, int64_t limit, Json *result, Error *error);
