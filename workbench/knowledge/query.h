// From what a person or a model types to patterns for SQLite's full-text search. Nothing in the
// text is syntax: quotes, stars, AND and NEAR are only words, or the gaps between them.
#pragma once

#include "base/text.h"

// Patterns to try in turn until one matches: any of the words, then any word that starts so.
// There are none if the text has no word.
Strings query_patterns(Arena *arena, const char *text);
