#include "render/devlog.h"

#include <string.h>
#include <unistd.h>

#include "render/devlog_table.h"
#include "workspace/names.h"

enum { MAX_NOTE_BYTES = 64 << 10, MAX_SHOWN_BYTES = 4000 };
static const char TABLE_START[] = "<!-- kwb:table ";
static const char TABLE_END[] = "<!-- /kwb:table -->";

// A devlog that is being edited. Places in it are line numbers, and `lines.count` stands for none.
typedef struct {
  Arena *arena;
  const Workspace *workspace;
  Store *store;
  Strings lines;
} Devlog;

const char *devlog_path(Arena *arena, const char *plan) {
  return str_format(arena, "devlogs/%s.md", name_design(arena, plan));
}

// Replaces the lines from `from` up to `to` with those of `text`.
static void splice(Devlog *log, size_t from, size_t to, const char *text) {
  const Strings added = str_split(log->arena, text, '\n');
  Strings lines = {0};
  for (size_t i = 0; i < from; i++) LIST_PUSH(log->arena, lines, log->lines.items[i]);
  EACH (line, added) LIST_PUSH(log->arena, lines, *line);
  for (size_t i = to; i < log->lines.count; i++) LIST_PUSH(log->arena, lines, log->lines.items[i]);
  log->lines = lines;
}

// Inserts a paragraph before line `at`, with one empty line on either side.
static void insert_paragraph(Devlog *log, size_t at, const char *text) {
  size_t from = at;
  while (from && !*log->lines.items[from - 1]) from--;
  splice(log, from, at, str_format(log->arena, "\n%s\n", text));
}

static const char *text_between(const Devlog *log, size_t from, size_t to) {
  return str_join(log->arena, (Strings){log->lines.items + from, to - from, 0}, "\n");
}

// The first line from `from` on that starts with `prefix` and then the whole word `name`.
static size_t find_line(const Devlog *log, size_t from, const char *prefix, const char *name) {
  const char *start = str_format(log->arena, "%s%s", prefix, name);
  for (size_t i = from; i < log->lines.count; i++) {
    const char *line = log->lines.items[i];
    if (str_starts(line, start) && (!*name || !str_is_word_char(line[strlen(start)]))) return i;
  }
  return log->lines.count;
}

static bool read_lines(Devlog *log, const char *plan, Error *error) {
  const char *path = devlog_path(log->arena, plan);
  const char *text = workspace_has(log->workspace, path)
                         ? workspace_read(log->arena, log->workspace, path, error)
                         : "";
  if (!text) return false;
  log->lines = str_split(log->arena, text, '\n');
  if (!*text) splice(log, 0, 0, str_format(log->arena, "# %s\n", name_design(log->arena, plan)));
  return true;
}

static const char *with_plain_line_ends(Arena *arena, const char *prose) {
  Text text = text_open(arena);
  for (const char *c = prose; *c; c++) {
    if (!str_starts(c, "\r\n")) text_append_bytes(&text, *c == '\r' ? "\n" : c, 1);
  }
  return text.data;
}

// The author's Markdown, changed only where it would start a section, pose as one of kwb's markers,
// or swallow what follows it.
static const char *confine_prose(Arena *arena, const char *prose) {
  Text text = text_open(arena);
  const char *fence = NULL;
  const Strings lines = str_split(arena, str_trim(arena, with_plain_line_ends(arena, prose)), '\n');
  EACH (line, lines) {
    const char *words = *line + strspn(*line, " ");
    const size_t marks = strspn(words, *words == '~' ? "~" : "`");
    const bool is_heading = str_starts(*line, "# ") || str_starts(*line, "## ");
    text_separate(&text, "\n");
    if (fence && (str_starts(*line, "## ") || str_starts(*line, "<!--"))) text_append(&text, " ");
    if (!fence && is_heading) text_append(&text, "##");
    for (const char *c = *line; *c; c++) {
      if (!fence && (str_starts(c, "<!--") || (c == words && *c == '<'))) text_append(&text, "\\");
      text_append_bytes(&text, c, 1);
    }
    if (fence && str_starts(words, fence) && !words[marks + strspn(words + marks, " ")]) {
      fence = NULL;
    } else if (!fence && marks >= 3 && !strchr(words + marks, '`')) {
      fence = arena_copy(arena, words, marks);
    }
  }
  if (fence) text_printf(&text, "\n%s", fence);
  return text.data;
}

// The line on which the plan's table starts, after making its section and its table if need be.
static size_t ensure_section(Devlog *log, const Plan *plan) {
  if (find_line(log, 0, TABLE_START, plan->name) == log->lines.count) {
    size_t heading = find_line(log, 0, "## ", plan->name);
    const char *summary = json_get_text(plan->json, "summary");
    const char *parent = json_get_text(plan->json, "parent");
    if (heading == log->lines.count) {
      insert_paragraph(log, heading, str_format(log->arena, "## %s", plan->name));
      Text opening = text_open(log->arena);
      if (parent) text_printf(&opening, "From `%s`. ", parent);
      if (summary) text_append(&opening, summary);
      if (opening.length)
        insert_paragraph(log, log->lines.count, confine_prose(log->arena, opening.data));
      heading = find_line(log, 0, "## ", plan->name);
    }
    insert_paragraph(log, find_line(log, heading + 1, "## ", ""),
                     str_format(log->arena, "%s%s -->\n%s", TABLE_START, plan->name, TABLE_END));
  }
  return find_line(log, 0, TABLE_START, plan->name);
}

// One past the table's last line. Where someone has removed its end marker, that is where the lines
// that kwb wrote stop.
static size_t table_end(const Devlog *log, size_t start) {
  const size_t marker = find_line(log, start + 1, TABLE_END, "");
  if (marker < find_line(log, start + 1, TABLE_START, "") &&
      marker < find_line(log, start + 1, "## ", ""))
    return marker + 1;
  size_t end = start + 1;
  while (end < log->lines.count && devlog_table_owns(log->lines.items[end])) end++;
  while (!*log->lines.items[end - 1]) end--;
  return end;
}

// Prose that someone put between the markers moves to just after them.
static bool rewrite_table(Devlog *log, const Plan *plan, DevlogTable *table, Error *error) {
  Arena *arena = log->arena;
  const size_t start = ensure_section(log, plan);
  const size_t end = table_end(log, start);
  const char *marker =
      str_format(arena, "%s%s %.12s -->", TABLE_START, plan->name, plan->digest.hex);
  const bool same_source = str_starts(log->lines.items[start], marker);
  Strings earlier = {0};
  Text prose = text_open(arena);
  for (size_t i = start + 1; i < end; i++) {
    const char *line = log->lines.items[i];
    if (same_source && devlog_table_is_row(line)) LIST_PUSH(arena, earlier, line);
    if (!devlog_table_owns(line) && !str_starts(line, TABLE_END)) text_printf(&prose, "\n%s", line);
  }
  if (!devlog_table(arena, log->workspace, log->store, plan, earlier, table, error)) return false;
  splice(log, start, end,
         str_format(arena, "%s\n\n%s\n%s%s%s", marker, table->text, TABLE_END,
                    prose.length ? "\n" : "", prose.data));
  return true;
}

// A version whose files are gone, or broken for now, keeps the table that it has.
static bool rewrite_other_tables(Devlog *log, const Plan *plan, Error *error) {
  Strings versions = {0};
  EACH (line, log->lines) {
    if (!str_starts(*line, TABLE_START)) continue;
    const char *name = *line + strlen(TABLE_START);
    LIST_PUSH(log->arena, versions, arena_copy(log->arena, name, strcspn(name, " ")));
  }
  EACH (name, versions) {
    Error gone;
    DevlogTable table;
    if (str_equal(*name, plan->name)) continue;
    const Plan *version = plan_load(log->arena, log->workspace, *name, &gone);
    if (version && !rewrite_table(log, version, &table, error)) return false;
  }
  return true;
}

// A call that is repeated, as a client does after a timeout, adds nothing.
static void add_note(Devlog *log, const Plan *plan, const DevlogNote *note) {
  const size_t table = ensure_section(log, plan);
  const size_t heading = MIN_OF(find_line(log, 0, "## ", plan->name), table);
  const char *prose = confine_prose(log->arena, note->text);
  if (note->refuted)
    prose =
        str_format(log->arena, "**Refuted.**%s%s", str_is_word_char(*prose) ? " " : "\n", prose);
  if (!strstr(text_between(log, heading, table + 1), str_format(log->arena, "\n\n%s\n\n", prose)))
    insert_paragraph(log, table, prose);
}

static void describe(const Devlog *log, const Plan *plan, const DevlogTable *table, Json *result) {
  const size_t start = find_line(log, 0, TABLE_START, plan->name);
  const size_t heading = MIN_OF(find_line(log, 0, "## ", plan->name), start);
  const char *prose = str_clip(log->arena, text_between(log, heading, start), MAX_SHOWN_BYTES);
  json_set_string(result, "devlog", devlog_path(log->arena, plan->name));
  json_set_format(result, "section", "%s\n%s", prose,
                  str_clip(log->arena, table->text, MAX_SHOWN_BYTES));
  if (table->next) json_set_string(result, "next", table->next);
}

static bool update(Devlog *log, const Plan *plan, const DevlogNote *note, Json *result,
                   Error *error) {
  const char *path = devlog_path(log->arena, plan->name);
  DevlogTable table;
  if (!read_lines(log, plan->name, error)) return false;
  if (note) add_note(log, plan, note);
  if (!rewrite_table(log, plan, &table, error) || !rewrite_other_tables(log, plan, error))
    return false;
  if (result) describe(log, plan, &table, result);
  const char *text = text_between(log, 0, log->lines.count);
  if (strlen(text) <= WORKSPACE_MAX_FILE_BYTES)
    return workspace_write(log->workspace, path, text, error);
  error_set(error, ERROR_BAD_INPUT, "%s would grow beyond %d bytes", path,
            WORKSPACE_MAX_FILE_BYTES);
  return HINT(error, "move its older sections to another file");
}

bool devlog_update(const Workspace *workspace, Store *store, const Plan *plan,
                   const DevlogNote *note, Json *result, Error *error) {
  if (note && strlen(note->text) > MAX_NOTE_BYTES) {
    error_set(error, ERROR_BAD_INPUT, "the note is longer than %d bytes", MAX_NOTE_BYTES);
    return HINT(error, "shorten it; the store keeps the sources and the figures");
  }
  const int lock = workspace_lock(workspace, error);
  if (lock < 0) return false;
  Devlog log = {arena_open(), workspace, store, {0}};
  const bool ok = update(&log, plan, note, result, error);
  arena_close(log.arena);
  close(lock);
  return ok;
}

bool devlog_covers(const Workspace *workspace, const char *plan) {
  Devlog log = {arena_open(), workspace, NULL, {0}};
  Error unreadable;
  const bool covers = read_lines(&log, plan, &unreadable) &&
                      find_line(&log, 0, TABLE_START, plan) < log.lines.count;
  arena_close(log.arena);
  return covers;
}
