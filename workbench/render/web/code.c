// Colouring source text. It knows only as much of C, CUDA, Python and JSON as colour needs.
#include <ctype.h>
#include <string.h>

#include "render/web/page.h"

static const char *const KEYWORDS[] = {
    "alignas",       "asm",       "auto",   "bool",     "break",  "case",     "char",     "const",
    "constexpr",     "continue",  "def",    "default",  "do",     "double",   "else",     "enum",
    "extern",        "false",     "float",  "for",      "if",     "import",   "inline",   "int",
    "long",          "namespace", "null",   "nullptr",  "return", "short",    "sizeof",   "static",
    "static_assert", "struct",    "switch", "template", "true",   "typename", "unsigned", "using",
    "void",          "volatile",  "while",  NULL,
};

typedef struct {
  size_t length;
  const char *style;  // NULL for plain text
} Token;

static Token string_token(const char *text) {
  size_t length = 1;
  while (text[length] && text[length] != '"' && text[length] != '\n')
    length += text[length] == '\\' && text[length + 1] ? 2 : 1;
  length += text[length] == '"';
  return (Token){length, text[length] == ':' ? "key" : "string"};
}

static Token word_token(Arena *arena, const char *text) {
  const char *word = arena_copy(arena, text, str_word_length(text));
  const bool is_keyword = strings_contain(strings_of(KEYWORDS), word) ||
                          (str_starts(word, "__") && str_ends(word, "__"));
  const char *style = is_keyword ? "keyword" : text[strlen(word)] == '(' ? "call" : NULL;
  return (Token){strlen(word), isdigit((unsigned char)*word) ? "number" : style};
}

static Token next_token(Arena *arena, const char *text) {
  if (str_starts(text, "//") || str_starts(text, "# "))
    return (Token){strcspn(text, "\n"), "comment"};
  if (str_starts(text, "/*")) {
    const char *end = strstr(text + 2, "*/");
    return (Token){end ? (size_t)(end + 2 - text) : strlen(text), "comment"};
  }
  if (*text == '#') return (Token){1 + str_word_length(text + 1), "keyword"};
  if (*text == '"') return string_token(text);
  if (str_is_word_char(*text)) return word_token(arena, text);
  size_t length = 1;
  while (text[length] && !str_is_word_char(text[length]) && !strchr("/#\"", text[length])) length++;
  return (Token){length, NULL};
}

void page_code(Page *page, const char *text) {
  SCRATCH(arena);
  html(page, "<pre><code>");
  while (*text) {
    const Token token = next_token(arena, text);
    const char *piece = arena_copy(arena, text, token.length);
    if (token.style) html(page, "<span class=\"%s\">%s</span>", token.style, piece);
    if (!token.style) html(page, "%s", piece);
    text += token.length;
  }
  html(page, "</code></pre>");
}

void page_source(Page *page, const char *path, const char *text) {
  html(page,
       "<figure class=\"source\"><figcaption>%s</figcaption><div class=\"listing\">"
       "<pre class=\"gutter\" aria-hidden=\"true\">",
       path);
  size_t lines = 0;
  for (const char *c = text; *c; c++) {
    if (c == text || c[-1] == '\n') html(page, "%zu\n", ++lines);
  }
  html(page, "</pre>");
  page_code(page, text);
  html(page, "</div></figure>\n");
}
