#include "knowledge/query.h"

#include <ctype.h>
#include <string.h>

enum { MOST_WORDS = 32, LONGEST_WORD = 100 };

// These cost much time, and tell nothing of what is asked.
static const char *const STOP_WORDS[] = {
    "a",      "about", "an",    "and",  "are",  "as",    "at",   "be",   "because", "but",
    "by",     "can",   "do",    "does", "for",  "from",  "has",  "have", "how",     "i",
    "if",     "in",    "into",  "is",   "it",   "me",    "my",   "of",   "on",      "or",
    "should", "so",    "than",  "that", "the",  "there", "this", "to",   "want",    "we",
    "what",   "when",  "which", "why",  "with", NULL};

// Bytes above ASCII are left to SQLite, which knows the letters among them.
static bool is_in_word(char c) {
  return (unsigned char)c >= 0x80 || isalnum((unsigned char)c);
}

static Strings split_words(Arena *arena, const char *text) {
  Strings words = {0};
  while (*text && words.count < MOST_WORDS) {
    size_t length = 0;
    while (is_in_word(text[length])) length++;
    char *word = arena_copy(arena, text, length);
    for (char *c = word; *c; c++) *c = (char)tolower((unsigned char)*c);
    if (length && length <= LONGEST_WORD) LIST_PUSH(arena, words, word);
    text += MAX_OF(length, 1);
  }
  return words;
}

// "specialize" for "specialise" and the other way round, or NULL.
static const char *other_spelling(Arena *arena, const char *word) {
  static const char *const ENDINGS[] = {"e", "ed", "es", "er", "ing", "ation", "ations"};
  enum { SHORTEST_STEM = 5 };
  for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
    if (strlen(word) < strlen(ENDINGS[i]) + SHORTEST_STEM || !str_ends(word, ENDINGS[i])) continue;
    char *other = str_copy(arena, word);
    char *letter = other + strlen(word) - strlen(ENDINGS[i]) - 1;
    if (letter[-1] != 'i' || !strchr("sz", *letter)) continue;
    *letter = *letter == 's' ? 'z' : 's';
    return other;
  }
  return NULL;
}

static Strings telling_words(Arena *arena, Strings words) {
  Strings kept = {0};
  EACH (word, words) {
    if (!strings_contain(strings_of(STOP_WORDS), *word)) strings_add(arena, &kept, *word);
  }
  return kept.count ? kept : words;
}

Query query_read(Arena *arena, const char *text) {
  const Strings words = split_words(arena, text);
  const Strings telling = telling_words(arena, words);
  Query query = {0};
  EACH (word, telling) {
    const char *other = other_spelling(arena, *word);
    const char *pattern = other ? str_format(arena, "\"%s\" OR \"%s\"", *word, other)
                                : str_format(arena, "\"%s\"", *word);
    LIST_PUSH(arena, query.terms, (QueryTerm){*word, pattern, str_format(arena, "\"%s\"*", *word)});
  }
  // A short query is often a name, and an entry that has it whole should come first.
  if (words.count > 1 && words.count <= 4)
    query.phrase = str_format(arena, "\"%s\"", str_join(arena, words, " "));
  return query;
}
