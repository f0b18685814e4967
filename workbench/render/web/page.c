#include "render/web/page.h"

#include <string.h>

enum { LONGEST_FILE_NAME = 200 };

static void append_escaped(Text *body, const char *text) {
  static const char SPECIAL[] = "&<>\"'";
  static const char *const ENTITIES[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  while (text && *text) {
    const size_t plain = strcspn(text, SPECIAL);
    text_append_bytes(body, text, plain);
    text += plain;
    if (*text) text_append(body, ENTITIES[strchr(SPECIAL, *text++) - SPECIAL]);
  }
}

void html(Page *page, const char *format, ...) {
  Text *body = &page->body;
  va_list arguments;
  va_start(arguments, format);
  for (const char *percent; (percent = strchr(format, '%'));) {
    text_append_bytes(body, format, (size_t)(percent - format));
    const char *conversion = percent + 1 + strspn(percent + 1, ".0123456789z");
    const int decimals = percent[1] == '.' ? percent[2] - '0' : 6;
    switch (*conversion) {
      case 's': append_escaped(body, va_arg(arguments, const char *)); break;
      case 'd': text_printf(body, "%d", va_arg(arguments, int)); break;
      case 'u': text_printf(body, "%zu", va_arg(arguments, size_t)); break;
      case 'f': text_printf(body, "%.*f", decimals, va_arg(arguments, double)); break;
      default: text_append(body, "%");
    }
    format = conversion + 1;
  }
  text_append(body, format);
  va_end(arguments);
}

// Any byte that a file name or an address might take amiss is written as ~XX.
const char *page_address(Page *page, const char *kind, const char *name) {
  Text file = text_open(page->arena);
  for (const char *c = name; c && *c; c++) {
    const bool is_plain = str_is_word_char(*c) || *c == '-';
    text_printf(&file, is_plain ? "%c" : "~%02x", (unsigned char)*c);
  }
  if (!file.length || file.length > LONGEST_FILE_NAME) return NULL;
  const char *path = str_format(page->arena, "%s/%s.html", kind, file.data);
  LIST_PUSH(page->arena, page->links, path);
  return str_format(page->arena, "%s%s", page->root, path);
}

const char *page_name_in(Arena *arena, const char *file) {
  if (!str_ends(file, ".html")) return NULL;
  return str_unescape(arena, file, strlen(file) - strlen(".html"), '~');
}

void page_link(Page *page, const char *kind, const char *name, const char *label) {
  const char *address = kind ? page_address(page, kind, name) : NULL;
  if (address) html(page, "<a href=\"%s\">", address);
  html(page, "%s", label ? label : name);
  if (address) html(page, "</a>");
}

void page_heading(Page *page, const char *kicker, const char *title, const char *lead) {
  page->title = title;
  html(page, "<header class=\"title\"><p class=\"kicker\">%s</p><h1>%s</h1>", kicker, title);
  if (lead) html(page, "<p class=\"lead\">%s</p>", lead);
  html(page, "</header>\n");
}

void page_pairs(Page *page, const Json *object) {
  JSON_EACH (member, object) {
    html(page, "<span class=\"pair\"><i>%s=</i>%s</span> ", json_key(member),
         str_clip(page->arena, json_display(page->arena, member), 80));
  }
}

void page_verdict(Page *page, Verdict verdict) {
  html(page, "<span class=\"badge %s\">%s</span>", verdict == VERDICT_PASS ? "good" : "bad",
       verdict_name(verdict));
}

void page_tile(Page *page, const char *value, const char *label) {
  html(page, "<div class=\"tile\"><b>%s</b><span>%s</span></div>", value, label);
}

void page_problem(Page *page, const Error *error) {
  html(page, "<p class=\"problem-note\">%s<small>%s</small></p>\n", error->message, error->hint);
}

void page_table(Page *page, const char *const *headings) {
  html(page, "<div class=\"scroll\"><table><thead><tr>");
  for (; *headings; headings++) {
    const bool is_figure = **headings == '>';
    html(page, "<th class=\"%s\">%s</th>", is_figure ? "figure" : "", *headings + is_figure);
  }
  html(page, "</tr></thead><tbody>\n");
}

void page_table_end(Page *page) {
  html(page, "</tbody></table></div>\n");
}

bool page_missing(const Page *page, const char *kind, Error *error) {
  error_set(error, ERROR_NOT_FOUND, "there is no %s `%s`", kind, page->name);
  return HINT(error, "the overview leads to all that there is");
}

const char *page_time(Page *page, double microseconds) {
  const char *shown = show_time(page->arena, microseconds);
  if (!str_ends(shown, " us")) return shown;
  return str_format(page->arena, "%.*s µs", (int)(strlen(shown) - strlen(" us")), shown);
}
