#include "knowledge/search.h"

#include <math.h>
#include <string.h>

#include "knowledge/query.h"
#include "store/articles.h"

enum { LONGEST_SNIPPET = 400 };

// Of the weight of a query's words, an entry must have this share. But much of a long question is
// filling, so the weight of this many of the rarest words is always enough.
static const double LEAST_SHARE = 0.5;
static const double ENOUGH_RARE_WORDS = 2;

static const char *on_one_line(Arena *arena, const char *text) {
  Text line = text_open(arena);
  while (text && *(text += strspn(text, " \t\n"))) {
    const size_t length = strcspn(text, " \t\n");
    text_separate(&line, " ");
    text_append_bytes(&line, text, length);
    text += length;
  }
  return str_clip(arena, line.data, LONGEST_SNIPPET);
}

// A word weighs more the fewer entries have it, and most if none has: so a question about something
// else is not answered with whatever mentions "kernel".
static double weigh(int64_t entries_with_it, int64_t all) {
  return log((double)(all + 2) / (double)(entries_with_it + 1));
}

static bool weigh_terms(Store *index, Arena *arena, const Query *query, ArticleSearch *search,
                        Strings *unknown, Error *error) {
  int64_t all;
  if (!articles_count(index, NULL, &all, error)) return false;
  Strings known = {0};
  EACH (term, query->terms) {
    const char *pattern = term->pattern;
    int64_t count;
    if (!articles_count(index, pattern, &count, error)) return false;
    if (!count) pattern = term->prefix;
    if (!count && !articles_count(index, pattern, &count, error)) return false;
    const double weight = weigh(count, all);
    search->least_weight += LEAST_SHARE * weight;
    if (!count) {
      LIST_PUSH(arena, *unknown, term->word);
      continue;
    }
    LIST_PUSH(arena, search->patterns, (WeightedPattern){pattern, weight});
    LIST_PUSH(arena, known, pattern);
  }
  search->least_weight = fmin(search->least_weight, ENOUGH_RARE_WORDS * weigh(0, all));
  if (query->phrase) LIST_PUSH(arena, known, query->phrase);
  search->ranking = str_join(arena, known, " OR ");
  return true;
}

bool search_articles(Store *index, const char *text, int64_t limit, Json *result, Error *error) {
  Arena *arena = json_arena(result);
  const Query query = query_read(arena, text);
  ArticleSearch search = {.limit = limit};
  Strings unknown = {0};
  if (!weigh_terms(index, arena, &query, &search, &unknown, error)) return false;
  int64_t total = 0;
  const Json *entries = search.patterns.count ? articles_match(index, arena, &search, &total, error)
                                              : json_array(arena);
  const Json *problems = entries ? articles_problems(index, arena, error) : NULL;
  if (!problems) return false;

  JSON_EACH (entry, entries)
    json_set_string(entry, "snippet", on_one_line(arena, json_get_text(entry, "snippet")));
  json_set(result, "entries", entries);
  json_set_int(result, "total", total);
  if (unknown.count) json_set(result, "unknown_words", json_strings(arena, unknown));
  if (json_count(problems)) json_set(result, "problems", problems);
  return true;
}
