// Markdown, parsed by md4c and written through `html`, so that no markup in it gets through.
#include <md4c.h>
#include <string.h>

#include "render/web/page.h"

typedef struct {
  Page *page;
  bool in_code;  // a block or a span, whose text is gathered
  Text code;
  int link_depth;
  bool in_link;  // the outermost link became an element
} Writer;

static const char *block_tag(MD_BLOCKTYPE type, const void *detail) {
  static const char *const HEADINGS[] = {"h2", "h2", "h3", "h4", "h5", "h6"};
  switch (type) {
    case MD_BLOCK_QUOTE: return "blockquote";
    case MD_BLOCK_UL: return "ul";
    case MD_BLOCK_OL: return "ol";
    case MD_BLOCK_LI: return "li";
    case MD_BLOCK_H: return HEADINGS[((const MD_BLOCK_H_DETAIL *)detail)->level - 1];
    case MD_BLOCK_P: return "p";
    case MD_BLOCK_TABLE: return "table";
    case MD_BLOCK_THEAD: return "thead";
    case MD_BLOCK_TBODY: return "tbody";
    case MD_BLOCK_TR: return "tr";
    case MD_BLOCK_TH: return "th";
    case MD_BLOCK_TD: return "td";
    default: return NULL;
  }
}

static void start_code(Writer *writer) {
  writer->in_code = true;
  writer->code = text_open(writer->page->arena);
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *state) {
  Writer *writer = state;
  const char *tag = block_tag(type, detail);
  if (type == MD_BLOCK_CODE) start_code(writer);
  if (type == MD_BLOCK_HR) html(writer->page, "<hr>");
  if (type == MD_BLOCK_TABLE) html(writer->page, "<div class=\"scroll\">");
  if (!tag) return 0;
  html(writer->page, "<%s", tag);
  if (type == MD_BLOCK_OL)
    html(writer->page, " start=\"%zu\"", (size_t)((const MD_BLOCK_OL_DETAIL *)detail)->start);
  if ((type == MD_BLOCK_TH || type == MD_BLOCK_TD) &&
      ((const MD_BLOCK_TD_DETAIL *)detail)->align == MD_ALIGN_RIGHT)
    html(writer->page, " class=\"figure\"");
  html(writer->page, ">");
  return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *state) {
  Writer *writer = state;
  if (type == MD_BLOCK_CODE) page_code(writer->page, writer->code.data);
  writer->in_code = false;
  if (block_tag(type, detail)) html(writer->page, "</%s>\n", block_tag(type, detail));
  if (type == MD_BLOCK_TABLE) html(writer->page, "</div>");
  return 0;
}

// A link to another Markdown file of the workspace becomes one to its page.
static const char *link_address(Page *page, const MD_ATTRIBUTE *href) {
  char *target = arena_copy(page->arena, href->text, href->size);
  if (str_starts(target, "https://") || str_starts(target, "http://")) return target;
  target[strcspn(target, "#")] = '\0';
  const char *file = path_name(target);
  if (!str_ends(file, ".md") || strchr(target, ':')) return NULL;
  const char *name = arena_copy(page->arena, file, strlen(file) - strlen(".md"));
  if (workspace_has(page->workspace, path_join(page->arena, "devlogs", file)))
    return page_address(page, "devlog", name);
  if (workspace_has(page->workspace, path_join(page->arena, "docs", file)))
    return page_address(page, "doc", name);
  return site_article(page->site, name) ? page_address(page, "knowledge", name) : NULL;
}

static const char *span_tag(MD_SPANTYPE type) {
  static const char *const TAGS[] = {
      [MD_SPAN_EM] = "em", [MD_SPAN_STRONG] = "strong", [MD_SPAN_DEL] = "del"};
  return type < COUNT_OF(TAGS) ? TAGS[type] : NULL;
}

// An image is shown as its description.
static int enter_span(MD_SPANTYPE type, void *detail, void *state) {
  Writer *writer = state;
  const char *tag = span_tag(type);
  if (tag) html(writer->page, "<%s>", tag);
  if (type == MD_SPAN_CODE) start_code(writer);
  if (type != MD_SPAN_A || writer->link_depth++) return 0;
  const char *address = link_address(writer->page, &((const MD_SPAN_A_DETAIL *)detail)->href);
  writer->in_link = address;
  if (address) html(writer->page, "<a href=\"%s\" rel=\"noreferrer\">", address);
  return 0;
}

// The name of an op, a plan or a knowledge entry leads to its page.
static void write_code_span(Writer *writer) {
  Page *page = writer->page;
  const char *code = writer->code.data;
  const Entry *entry = site_entry(page->site, code);
  const char *kind = site_article(page->site, code) ? "knowledge" : NULL;
  if (entry) kind = entry->is_op ? "op" : "plan";
  html(page, "<code>");
  page_link(page, writer->link_depth ? NULL : kind, code, NULL);
  html(page, "</code>");
  writer->in_code = false;
}

static int leave_span(MD_SPANTYPE type, void *detail, void *state) {
  (void)detail;
  Writer *writer = state;
  const char *tag = span_tag(type);
  if (tag) html(writer->page, "</%s>", tag);
  if (type == MD_SPAN_CODE) write_code_span(writer);
  if (type == MD_SPAN_A && !--writer->link_depth && writer->in_link) html(writer->page, "</a>");
  return 0;
}

static int write_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *state) {
  Writer *writer = state;
  Page *page = writer->page;
  if (writer->in_code) {
    text_append_bytes(&writer->code, text, size);
  } else if (type == MD_TEXT_BR) {
    html(page, "<br>");
  } else if (type == MD_TEXT_ENTITY) {
    // md4c has seen that it is a name or a number between & and ;, which a browser takes as text.
    html(page, "&%s", (const char *)arena_copy(page->arena, text + 1, size - 1));
  } else {
    html(page, "%s", (const char *)arena_copy(page->arena, text, size));
  }
  return 0;
}

// The markers around kwb's own tables are the only markup that is hidden rather than shown.
static const char *without_markers(Arena *arena, const char *text) {
  const Strings lines = str_split(arena, text, '\n');
  EACH (line, lines) {
    const bool opens = str_starts(*line, "<!-- kwb:") || str_starts(*line, "<!-- /kwb:");
    if (opens && str_equal(strstr(*line, "-->"), "-->")) *line = "";
  }
  return str_join(arena, lines, "\n");
}

void page_markdown(Page *page, const char *text) {
  const MD_PARSER parser = {
      .flags = MD_FLAG_NOHTML | MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH,
      .enter_block = enter_block,
      .leave_block = leave_block,
      .enter_span = enter_span,
      .leave_span = leave_span,
      .text = write_text,
  };
  Writer writer = {.page = page};
  text = without_markers(page->arena, text);
  html(page, "<article class=\"prose\">");
  if (md_parse(text, (MD_SIZE)strlen(text), &parser, &writer) != 0)
    html(page, "<pre>%s</pre>", text);
  html(page, "</article>\n");
}
