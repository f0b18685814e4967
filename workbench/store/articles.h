// The full-text index of the knowledge base: a database of its own, which can always be made anew.
#pragma once

#include "store/store.h"

// `path` may be ":memory:".
Store *articles_open(const char *path);

typedef struct {
  int64_t stamp;  // changes with the file's path or content
  const char *path, *id, *category, *title, *summary, *trigger, *unless, *weight, *evidence;
  const char *problem;      // what is wrong with the file, or NULL
  const char *tags, *body;  // only searched
} IndexedArticle;

bool articles_add(Store *index, const IndexedArticle *article, Error *error);
bool articles_remove(Store *index, int64_t stamp, Error *error);

// A fingerprint of all files as they were when last indexed; 0 if they never were.
bool articles_fingerprint(Store *index, int64_t *fingerprint, Error *error);
bool articles_set_fingerprint(Store *index, int64_t fingerprint, Error *error);

// The rest give arrays of objects with the members that they name, or NULL.

// {stamp}
Json *articles_stamps(Store *index, Arena *arena, Error *error);

// {id, path, title, summary, trigger, unless, weight, evidence}. `id` may be NULL, for any.
Json *articles_find(Store *index, Arena *arena, const char *id, bool with_trigger, Error *error);

// How many entries match an FTS5 pattern. With NULL, how many there are.
bool articles_count(Store *index, const char *pattern, int64_t *count, Error *error);

typedef struct {
  const char *pattern;
  double weight;
} WeightedPattern;

// An entry is found if the weights of the patterns that it matches add up to `least_weight`. One
// that it matches in its title or tags counts twice.
typedef struct {
  LIST(WeightedPattern) patterns;  // at least one
  double least_weight;
  const char *ranking;  // the pattern by which those are ranked; each of them must match it
  int64_t limit;
} ArticleSearch;

// {id, title, category, summary, snippet, evidence}, best first.
Json *articles_match(Store *index, Arena *arena, const ArticleSearch *search, int64_t *total,
                     Error *error);

// {path, message}, for the first few faulty files.
Json *articles_problems(Store *index, Arena *arena, Error *error);
