// An entry of the knowledge base, as knowledge/<category>/<id>.md holds it.
// docs/knowledge.md describes the format.
#pragma once

#include "base/json.h"

enum { ARTICLE_FORMAT = 1 };

typedef struct {
  const char *id;
  const char *category;  // NULL for a file directly in knowledge/
  const char *title;
  const char *summary;  // these four may be NULL
  const char *trigger;
  const char *unless;
  const char *weight;
  Strings tags;
  Strings evidence;  // plans; with none, the entry is untested
  const char *body;
} Article;

// Fails if the front matter is faulty, and even then gives what could be read, with no trigger.
bool article_parse(Arena *arena, const char *path, const char *text, Article *article,
                   Error *error);

const char *article_print(Arena *arena, const Article *article);

// The usual sections that the body has no heading for.
Strings article_missing_sections(Arena *arena, const Article *article);

// "warp-specialisation" for "Warp specialisation!". Empty if the title has no letter or digit.
const char *article_id_from(Arena *arena, const char *title);
bool article_check_id(const char *id, Error *error);

// The words of "a, b c".
Strings article_split_list(Arena *arena, const char *text);
