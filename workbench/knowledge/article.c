#include "knowledge/article.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/schema.h"
#include "knowledge/front_matter.h"
#include "knowledge/trigger.h"

enum { LONGEST_ID = 80, TEXT = IS_STRING | IS_NULL, WORDS = TEXT | IS_ARRAY };

Strings article_split_list(Arena *arena, const char *text) {
  static const char SEPARATORS[] = ", \t\n";
  Strings words = {0};
  while (text && *(text += strspn(text, SEPARATORS))) {
    const size_t length = strcspn(text, SEPARATORS);
    LIST_PUSH(arena, words, arena_copy(arena, text, length));
    text += length;
  }
  return words;
}

static bool read_list(const Json *json, Strings *words, Error *error) {
  if (json_kind(json) == JSON_ARRAY) return schema_strings(json, words, error);
  if (json) *words = article_split_list(json_arena(json), json_text(json));
  return true;
}

static bool check_expression(const Json *fields, const char *key, Error *error) {
  const char *text = json_get_text(fields, key);
  if (!text || trigger_parse(json_arena(fields), text, error)) return true;
  return FAIL_AT(error, "%s", key);
}

static bool check_fields(Json *fields, Error *error) {
  static const Key KEYS[] = {{"format", IS_NUMBER}, {"title", TEXT},     {"summary", TEXT},
                             {"tags", WORDS},       {"trigger", TEXT},   {"unless", TEXT},
                             {"weight", TEXT},      {"evidence", WORDS}, {0}};
  int64_t format = ARTICLE_FORMAT;
  if (json_get(fields, "format") && !schema_int(json_get(fields, "format"), &format, error))
    return false;
  json_set_int(fields, "format", format);
  return schema_format(fields, ARTICLE_FORMAT, error) && schema_check(fields, KEYS, error) &&
         check_expression(fields, "trigger", error) && check_expression(fields, "unless", error) &&
         check_expression(fields, "weight", error);
}

static const char *opening_heading(Arena *arena, const char *body) {
  body += strspn(body, " \n");
  if (!str_starts(body, "# ")) return NULL;
  return str_trim(arena, arena_copy(arena, body + 2, strcspn(body + 2, "\n")));
}

// For front matter that is no YAML, as when a title has a colon and no quotes.
static const char *title_line(Arena *arena, const char *text) {
  static const char KEY[] = "\ntitle:";
  const char *line = strstr(text, KEY);
  if (!line) return NULL;
  line += strlen(KEY);
  const char *title = str_trim(arena, arena_copy(arena, line, strcspn(line, "\n")));
  return *title ? title : NULL;
}

bool article_parse(Arena *arena, const char *path, const char *text, Article *article,
                   Error *error) {
  const Strings folders = str_split(arena, path, '/');
  const char *name = path_name(path);
  Document document;
  bool ok = document_parse(arena, text, &document, error) && check_fields(document.fields, error);
  const Json *fields = document.fields;
  *article = (Article){
      .id = arena_copy(arena, name, strlen(name) - strlen(".md")),
      .category = folders.count > 2 ? folders.items[1] : NULL,
      .title = json_get_text(fields, "title"),
      .summary = json_get_text(fields, "summary"),
      .body = document.body,
  };
  if (!article->title && !ok) article->title = title_line(arena, text);
  if (!article->title) article->title = opening_heading(arena, document.body);
  if (!article->title) article->title = article->id;
  ok &= read_list(json_get(fields, "tags"), &article->tags, error);
  ok &= read_list(json_get(fields, "evidence"), &article->evidence, error);
  if (!ok) return false;
  article->trigger = json_get_text(fields, "trigger");
  article->unless = json_get_text(fields, "unless");
  article->weight = json_get_text(fields, "weight");
  return true;
}

const char *article_print(Arena *arena, const Article *article) {
  Json *fields = json_object(arena);
  json_set_int(fields, "format", ARTICLE_FORMAT);
  json_set_string(fields, "title", article->title);
  if (article->summary) json_set_string(fields, "summary", article->summary);
  if (article->tags.count) json_set(fields, "tags", json_strings(arena, article->tags));
  if (article->trigger) json_set_string(fields, "trigger", article->trigger);
  if (article->unless) json_set_string(fields, "unless", article->unless);
  if (article->weight) json_set_string(fields, "weight", article->weight);
  json_set(fields, "evidence", json_strings(arena, article->evidence));
  return document_print(arena, fields, article->body);
}

Strings article_missing_sections(Arena *arena, const Article *article) {
  static const char *const SECTIONS[] = {"When", "Mechanism", "How", "Pitfalls", "Evidence"};
  Strings missing = {0};
  for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
    if (!strcasestr(article->body, str_format(arena, "# %s", SECTIONS[i])))
      LIST_PUSH(arena, missing, SECTIONS[i]);
  }
  return missing;
}

const char *article_id_from(Arena *arena, const char *title) {
  Text id = text_open(arena);
  bool gap = false;
  for (const char *c = title; *c && id.length < LONGEST_ID - 1; c++) {
    const bool kept = str_is_word_char(*c) && *c != '_';
    if (kept && gap) text_separate(&id, "-");
    if (kept) text_printf(&id, "%c", tolower((unsigned char)*c));
    gap = !kept;
  }
  return id.data;
}

bool article_check_id(const char *id, Error *error) {
  const char *c = id;
  while (str_is_word_char(*c) || (*c == '-' && c > id)) c++;
  if (*id && !*c && c - id <= LONGEST_ID) return true;
  error_set(error, ERROR_BAD_INPUT, "`%.100s` cannot be an entry's id", id);
  return HINT(error, "give an `id` of up to %d letters, digits, hyphens and underscores",
              LONGEST_ID);
}
