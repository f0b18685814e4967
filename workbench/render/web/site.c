#include "render/web/site.h"

#include <string.h>

#include "base/install.h"
#include "knowledge/index.h"
#include "render/web/pages.h"

EMBED_TEXT(SITE_STYLE, "render/web/site.css");
EMBED_TEXT(SITE_SCRIPT, "render/web/site.js");

typedef struct {
  const char *path;     // a page's, or that of a folder of pages, which ends in '/'
  const char *section;  // its place in the bar at the top
  bool (*write)(Page *page, Error *error);
} Route;

// The single pages make up the bar, in this order.
static const Route ROUTES[] = {
    {"index.html", "Overview", overview_page},
    {"board/", "Overview", board_page},
    {"ops.html", "Ops", ops_page},
    {"op/", "Ops", op_page},
    {"plan/", "Ops", plan_page},
    {"version/", "Ops", version_page},
    {"runs.html", "Runs", runs_page},
    {"run/", "Runs", run_page},
    {"devlogs.html", "Devlogs", devlogs_page},
    {"devlog/", "Devlogs", devlog_page},
    {"knowledge.html", "Knowledge", knowledge_page},
    {"knowledge/", "Knowledge", article_page},
    {"primitive/", "Knowledge", primitive_page},
    {"layouts.html", "Layouts", layouts_page},
    {"drawing/", "Layouts", drawing_page},
    {"docs.html", "Manual", docs_page},
    {"doc/", "Manual", doc_page},
};

Site *site_open(Arena *arena, Lab *lab, bool served) {
  Site *site = NEW(arena, Site);
  *site = (Site){arena, lab, served, .entries = names_list(arena, &lab->workspace)};
  return site;
}

const Entry *site_entry(const Site *site, const char *name) {
  EACH (entry, site->entries) {
    if (str_equal(entry->name, name)) return entry;
  }
  return NULL;
}

const Json *site_article(Site *site, const char *id) {
  Error shown_on_its_own_page;
  if (!site->articles)
    site->articles = index_list(site->arena, &site->lab->workspace, &shown_on_its_own_page);
  JSON_EACH (article, site->articles) {
    if (str_equal(json_get_text(article, "id"), id)) return article;
  }
  return NULL;
}

static const Route *find_route(Page *page, const char *path) {
  for (const Route *route = ROUTES; route < ROUTES + COUNT_OF(ROUTES); route++) {
    if (!str_ends(route->path, "/") && str_equal(path, route->path)) return route;
    if (!str_ends(route->path, "/") || !str_starts(path, route->path)) continue;
    const char *file = path + strlen(route->path);
    page->name = strchr(file, '/') ? NULL : page_name_in(page->arena, file);
    if (page->name) return route;
  }
  return NULL;
}

static void write_frame(Page *page, const char *section) {
  const Text main = page->body;
  page->body = text_open(page->arena);
  html(page,
       "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
       "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">"
       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
       "<title>%s · kwb</title><link rel=\"icon\" href=\"data:,\">"
       "<link rel=\"stylesheet\" href=\"%ssite.css\"><script defer src=\"%ssite.js\"></script>"
       "</head>\n<body><nav><div><a class=\"logo\" href=\"%sindex.html\">"
       "<svg viewBox=\"0 0 24 24\" aria-hidden=\"true\"><path d=\"M2 20 13 6h9\"/>"
       "<circle cx=\"17\" cy=\"14\" r=\"2.5\"/></svg>kwb</a>",
       SITE_POLICY, page->title, page->root, page->root, page->root);
  LIST_PUSH(page->arena, page->links, "site.css");
  LIST_PUSH(page->arena, page->links, "site.js");
  for (const Route *route = ROUTES; route < ROUTES + COUNT_OF(ROUTES); route++) {
    if (str_ends(route->path, "/")) continue;
    html(page, "<a href=\"%s%s\" aria-current=\"%s\">%s</a>", page->root, route->path,
         str_equal(route->section, section) ? "true" : "false", route->section);
    LIST_PUSH(page->arena, page->links, route->path);
  }
  html(page, "</div></nav>\n<main>\n");
  text_append(&page->body, main.data);
  html(page, "</main>\n<footer>kwb " KWB_VERSION "</footer></body></html>\n");
}

static const char *way_up(Arena *arena, const char *path) {
  Text root = text_open(arena);
  for (const char *slash = path; (slash = strchr(slash, '/')); slash++) text_append(&root, "../");
  return root.data;
}

bool site_render(Site *site, Arena *arena, const char *path, const char *query, Resource *resource,
                 Error *error) {
  *resource = (Resource){0};
  if (str_equal(path, "site.css"))
    *resource = (Resource){"text/css; charset=utf-8", SITE_STYLE, {0}};
  if (str_equal(path, "site.js"))
    *resource = (Resource){"text/javascript; charset=utf-8", SITE_SCRIPT, {0}};
  if (resource->body) return true;

  Page page = {site,
               arena,
               &site->lab->workspace,
               path,
               query,
               way_up(arena, path),
               .body = text_open(arena)};
  const Route *route = find_route(&page, path);
  if (!route) page.name = path;
  const bool ok = route ? route->write(&page, error) : page_missing(&page, "page", error);
  if (!ok) {
    page.body = text_open(arena);
    page.links = (Strings){0};
    page_heading(&page, "Error",
                 error->code == ERROR_NOT_FOUND ? "Not found" : "This page cannot be made", NULL);
    page_problem(&page, error);
  }
  write_frame(&page, route ? route->section : NULL);
  *resource = (Resource){"text/html; charset=utf-8", page.body.data, page.links};
  return ok;
}
