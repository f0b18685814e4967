// Writing a page. Text gets into one only through `html`, which escapes it.
#pragma once

#include "render/screen.h"
#include "render/web/boards.h"
#include "render/web/site.h"
#include "workspace/names.h"

struct Site {
  Arena *arena;
  Lab *lab;
  bool served;
  Entries entries;
  const Json *articles;  // loaded when first needed
};

typedef struct {
  Site *site;
  Arena *arena;
  const Workspace *workspace;
  const char *name;   // of the thing that the page is about
  const char *query;  // may be NULL
  const char *root;   // the way up to the site's top: "" or "../"
  const char *title;
  Text body;
  Strings links;
  Study study;  // these three are set by `page_load_boards`
  Leaderboards boards;
  int64_t more_boards;
} Page;

// Like printf, with markup in the format and none in the arguments: each %s is escaped, and NULL is
// empty. The other conversions are %d, %zu and %f.
void html(Page *page, const char *format, ...) PRINTF_LIKE(2);

// The address of KIND/NAME.html, as seen from this page. NULL if the name is too long for a file.
const char *page_address(Page *page, const char *kind, const char *name);

// The name that stands in such an address, or NULL.
const char *page_name_in(Arena *arena, const char *file);

// A link to such a page. With `label` NULL, the name. With `kind` NULL, plain text.
void page_link(Page *page, const char *kind, const char *name, const char *label);

// Starts the page with its title, and a line under it that may be NULL.
void page_heading(Page *page, const char *kicker, const char *title, const char *lead);

void page_pairs(Page *page, const Json *object);
void page_verdict(Page *page, Verdict verdict);
void page_problem(Page *page, const Error *error);
void page_tile(Page *page, const char *value, const char *label);

// Opens a table, whose headings end in NULL; one that starts with '>' is over figures.
void page_table(Page *page, const char *const *headings);
void page_table_end(Page *page);

// An ERROR_NOT_FOUND for the page's own name. Returns false.
bool page_missing(const Page *page, const char *kind, Error *error);

// The op or plan of this name, and the knowledge entry as the index lists it; or NULL.
const Entry *site_entry(const Site *site, const char *name);
const Json *site_article(Site *site, const char *id);

// The most recently used, sorted by op, device and size. `more_boards` counts the older ones.
bool page_load_boards(Page *page, LeaderboardFilter filter, Error *error);

// C, CUDA or JSON in colour.
void page_code(Page *page, const char *text);
void page_source(Page *page, const char *path, const char *text);

// Markup in the text stays text, nothing is loaded from elsewhere, and links lead only to the
// site's pages or to http addresses.
void page_markdown(Page *page, const char *text);

const char *page_time(Page *page, double microseconds);  // "154.0 µs"
