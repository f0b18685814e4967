// The pages of prose: the knowledge base, devlogs and the manual.
#include <string.h>

#include "knowledge/article.h"
#include "knowledge/index.h"
#include "knowledge/survey.h"
#include "render/web/pages.h"

enum { MOST_HITS = 50 };

// The folder under knowledge/ that an entry lies in.
static const char *category_of(Arena *arena, const Json *entry) {
  return path_name(path_folder(arena, json_get_text(entry, "path")));
}

// The index sets the words that matched between double stars.
static void write_snippet(Page *page, const char *snippet) {
  for (const char *start, *end; (start = strstr(snippet, "**")) && (end = strstr(start + 2, "**"));
       snippet = end + 2) {
    const char *before = arena_copy(page->arena, snippet, (size_t)(start - snippet));
    const char *word = arena_copy(page->arena, start + 2, (size_t)(end - start - 2));
    html(page, "%s<mark>%s</mark>", before, word);
  }
  html(page, "%s", snippet);
}

// With no server to search, a script filters the cards by the words that they carry.
static void write_card(Page *page, const Json *entry) {
  const char *id = json_get_text(entry, "id");
  const char *path = json_get_text(entry, "path");
  Error unreadable;
  const char *words = path && !page->site->served
                          ? workspace_read(page->arena, page->workspace, path, &unreadable)
                          : NULL;
  html(page, "<section class=\"card entry\" data-words=\"%s\"><h3>", words);
  const bool is_primitive = str_equal(json_get_text(entry, "category"), "primitives");
  page_link(page, is_primitive ? "primitive" : "knowledge", id, json_get_text(entry, "title"));
  html(page, "</h3><p>");
  if (json_get_text(entry, "snippet")) {
    write_snippet(page, json_get_text(entry, "snippet"));
  } else {
    html(page, "%s", json_get_text(entry, "summary"));
  }
  html(page, "</p></section>\n");
}

static void write_primitives(Page *page) {
  const Strings files = workspace_list(page->arena, page->workspace, PRIMITIVES_FOLDER);
  html(page, "<div class=\"group\"><h2>primitives</h2><div class=\"cards\">");
  EACH (file, files) {
    const char *path = path_join(page->arena, PRIMITIVES_FOLDER, *file);
    Error unreadable;
    const char *text = workspace_read(page->arena, page->workspace, path, &unreadable);
    if (!text) continue;
    Text opening = text_open(page->arena);
    for (const char *line = text; str_starts(line, "// ") && strchr(line, '\n');
         line = strchr(line, '\n') + 1)
      text_append_bytes(&opening, line + 2, strcspn(line + 2, "\n"));
    Json *entry = json_object(page->arena);
    json_set_string(entry, "id", *file);
    json_set_string(entry, "title", *file);
    json_set_string(entry, "category", "primitives");
    json_set_string(entry, "path", path);
    json_set_string(entry, "summary", str_clip(page->arena, opening.data, 160));
    write_card(page, entry);
  }
  html(page, "</div></div>\n");
}

static bool write_hits(Page *page, Error *error) {
  Json *found = json_object(page->arena);
  if (!index_search(page->workspace, page->query, MOST_HITS, found, error)) return false;
  const Json *entries = json_get(found, "entries");
  html(page,
       "<p class=\"faint\">%zu of %zu entries that match, best first.</p><div "
       "class=\"cards\">",
       json_count(entries), (size_t)json_get_int(found, "total", 0));
  JSON_EACH (entry, entries) write_card(page, entry);
  html(page, "</div>\n");
  return true;
}

bool knowledge_page(Page *page, Error *error) {
  page_heading(page, "What has been learned", "Knowledge", NULL);
  html(page,
       "<form class=\"search %s\" role=\"search\"><input type=\"search\" name=\"q\" value=\"%s\" "
       "placeholder=\"bank conflicts, decode, occupancy\" "
       "aria-label=\"Search\"><button>Search</button></form>\n",
       page->site->served ? "" : "filter", page->query);
  if (page->query && *page->query) return write_hits(page, error);
  const Json *entries = index_list(page->arena, page->workspace, error);
  Strings categories = {0};
  JSON_EACH (entry, entries) strings_add(page->arena, &categories, category_of(page->arena, entry));
  strings_sort(categories);
  EACH (category, categories) {
    html(page, "<div class=\"group\"><h2>%s</h2><div class=\"cards\">", *category);
    JSON_EACH (entry, entries) {
      if (str_equal(category_of(page->arena, entry), *category)) write_card(page, entry);
    }
    html(page, "</div></div>\n");
  }
  write_primitives(page);
  return entries;
}

static void write_article_facts(Page *page, const Article *article) {
  html(page, "<p class=\"facts\">");
  EACH (tag, article->tags) html(page, "<span class=\"badge\">%s</span> ", *tag);
  html(page, "<span>%s", article->evidence.count ? "Evidence:" : "Untested");
  EACH (plan, article->evidence) {
    html(page, " ");
    page_link(page, site_entry(page->site, *plan) ? "plan" : NULL, *plan, NULL);
  }
  html(page, "</span>");
  if (article->trigger) html(page, " <span>Applies when <code>%s</code></span>", article->trigger);
  html(page, "</p>\n");
}

bool article_page(Page *page, Error *error) {
  const Json *entry = site_article(page->site, page->name);
  if (!entry) return page_missing(page, "knowledge entry", error);
  const char *path = json_get_text(entry, "path");
  const char *text = workspace_read(page->arena, page->workspace, path, error);
  if (!text) return false;
  page_heading(page, category_of(page->arena, entry), json_get_text(entry, "title"),
               json_get_text(entry, "summary"));
  Article article;
  Error faulty;
  if (!article_parse(page->arena, path, text, &article, &faulty)) page_problem(page, &faulty);
  write_article_facts(page, &article);
  page_markdown(page, article.body);
  return true;
}

bool primitive_page(Page *page, Error *error) {
  const char *path = path_join(page->arena, PRIMITIVES_FOLDER, page->name);
  if (strchr(page->name, '/') || !workspace_has(page->workspace, path))
    return page_missing(page, "primitive", error);
  const char *text = workspace_read(page->arena, page->workspace, path, error);
  page_heading(page, "Primitives", page->name, NULL);
  if (text) page_source(page, path, text);
  return text;
}

// A Markdown file, apart from the heading with which it opens.
typedef struct {
  const char *title;
  const char *body;
} Prose;

static bool read_prose(Page *page, const char *folder, const char *name, Prose *prose,
                       Error *error) {
  const char *text = workspace_read(page->arena, page->workspace,
                                    str_format(page->arena, "%s/%s.md", folder, name), error);
  if (!text) return false;
  const size_t length = str_starts(text, "# ") ? strcspn(text, "\n") : 0;
  *prose = (Prose){length ? arena_copy(page->arena, text + 2, length - 2) : name, text + length};
  return true;
}

static const char *first_paragraph(Arena *arena, const char *body) {
  Text paragraph = text_open(arena);
  const Strings lines = str_split(arena, body, '\n');
  EACH (line, lines) {
    const bool is_prose = **line && !strchr("#<| ", **line) && !str_starts(*line, "```");
    if (!is_prose && paragraph.length) break;
    if (is_prose) text_printf(&paragraph, "%s ", *line);
  }
  return str_clip(arena, paragraph.data, 240);
}

static void write_shelf(Page *page, const char *folder, const char *kind) {
  const Strings files = workspace_list(page->arena, page->workspace, folder);
  if (!files.count) html(page, "<p class=\"faint\">There are none yet.</p>");
  html(page, "<div class=\"cards\">");
  const Strings names = strings_stems(page->arena, files, ".md");
  EACH (name, names) {
    Prose prose;
    Error unreadable;
    if (!read_prose(page, folder, *name, &prose, &unreadable))
      prose = (Prose){*name, unreadable.message};
    html(page, "<section class=\"card entry\"><h3>");
    page_link(page, kind, *name, prose.title);
    html(page, "</h3>");
    page_markdown(page, first_paragraph(page->arena, prose.body));
    html(page, "</section>\n");
  }
  html(page, "</div>\n");
}

static bool write_prose(Page *page, const char *folder, const char *kicker, Error *error) {
  Prose prose;
  if (strchr(page->name, '/') ||
      !workspace_has(page->workspace, str_format(page->arena, "%s/%s.md", folder, page->name)))
    return page_missing(page, "page", error);
  if (!read_prose(page, folder, page->name, &prose, error)) return false;
  page_heading(page, kicker, prose.title, NULL);
  page_markdown(page, prose.body);
  return true;
}

bool devlogs_page(Page *page, Error *error) {
  (void)error;
  page_heading(page, "How each design came about", "Devlogs",
               "One for each design: what each version changed, why, and what it measured.");
  write_shelf(page, "devlogs", "devlog");
  return true;
}

bool devlog_page(Page *page, Error *error) {
  return write_prose(page, "devlogs", "Devlog", error);
}

bool docs_page(Page *page, Error *error) {
  (void)error;
  page_heading(page, "kwb", "Manual", NULL);
  write_shelf(page, "docs", "doc");
  return true;
}

bool doc_page(Page *page, Error *error) {
  return write_prose(page, "docs", "Manual", error);
}
