#include "render/devlog_text.h"

#include <md4c.h>
#include <string.h>

const char DEVLOG_TABLE_START[] = "<!-- kwb:table ";
static const char TABLE_END[] = "<!-- /kwb:table -->";
static const char HEADING[] = "## ";

// Places are offsets in bytes, and the log's size stands for none.
typedef struct {
  size_t start;
  size_t stop;  // before its line end
  size_t next;  // after it
} Line;

static Line line_at(Bytes log, size_t start) {
  if (!start && str_starts(log.data, UTF8_BOM)) start = strlen(UTF8_BOM);
  size_t stop = start;
  while (stop < log.size && log.data[stop] != '\n' && log.data[stop] != '\r') stop++;
  const size_t ending = str_starts(log.data + stop, "\r\n") ? 2 : stop < log.size;
  return (Line){start, stop, stop + ending};
}

#define EACH_LINE(line, log, from, to) \
  for (Line line = line_at(log, from); line.start < (to); line = line_at(log, line.next))

static bool line_starts(Bytes log, Line line, const char *prefix) {
  return str_starts(log.data + line.start, prefix);
}

static size_t trimmed_length(Bytes log, Line line) {
  size_t stop = line.stop;
  while (stop > line.start && (log.data[stop - 1] == ' ' || log.data[stop - 1] == '\t')) stop--;
  return stop - line.start;
}

// The line without its trailing blanks, if it is one that kwb writes in a table; else NULL.
static const char *table_line(Arena *arena, Bytes log, Line line) {
  const size_t length = trimmed_length(log, line);
  if (!length) return "";
  const char *text = arena_copy(arena, log.data + line.start, length);
  return strlen(text) == length && devlog_table_owns(text) ? text : NULL;
}

// The first line from `from` on that starts with `prefix` and then the whole word `name`.
static size_t find_line(Bytes log, size_t from, const char *prefix, const char *name) {
  EACH_LINE (line, log, from, log.size) {
    if (!line_starts(log, line, prefix)) continue;
    const char *rest = log.data + line.start + strlen(prefix);
    if (!*name || (str_starts(rest, name) && !str_is_word_char(rest[strlen(name)])))
      return line.start;
  }
  return log.size;
}

// Without an end marker, a table ends where the first paragraph of kwb's lines does.
static size_t end_of_open_table(Arena *arena, Bytes log, size_t from) {
  size_t end = from;
  EACH_LINE (line, log, from, log.size) {
    const char *text = table_line(arena, log, line);
    if (!text || (!*text && end > from)) break;
    if (*text) end = line.next;
  }
  return end;
}

// Whatever a person wrote after the marker on its line is not part of it.
static size_t marker_length(Bytes log, Line line) {
  const char *start = log.data + line.start;
  const char *closer = memmem(start, line.stop - line.start, "-->", strlen("-->"));
  return closer ? (size_t)(closer - start) + strlen("-->") : line.stop - line.start;
}

static FoundTable read_table(Arena *arena, Bytes log, Line first) {
  const char *name = log.data + first.start + strlen(DEVLOG_TABLE_START);
  FoundTable table = {
      .plan = arena_copy(arena, name, str_word_length(name)),
      .marker = arena_copy(arena, log.data + first.start, marker_length(log, first)),
      .start = first.start,
  };
  EACH_LINE (line, log, first.next, log.size) {
    table.end = line.start;
    table.is_closed = line_starts(log, line, TABLE_END);
    if (table.is_closed || line_starts(log, line, DEVLOG_TABLE_START) ||
        line_starts(log, line, HEADING))
      break;
  }
  if (!table.is_closed) table.end = end_of_open_table(arena, log, first.next);
  EACH_LINE (line, log, first.next, table.end) {
    const char *text = table_line(arena, log, line);
    if (text && devlog_table_is_row(text)) LIST_PUSH(arena, table.rows, text);
  }
  return table;
}

FoundTables devlog_text_tables(Arena *arena, Bytes log) {
  FoundTables tables = {0};
  EACH_LINE (line, log, 0, log.size) {
    if (line_starts(log, line, DEVLOG_TABLE_START))
      LIST_PUSH(arena, tables, read_table(arena, log, line));
  }
  return tables;
}

FoundTable *devlog_text_find(FoundTables tables, const char *plan) {
  EACH (table, tables) {
    if (str_equal(table->plan, plan)) return table;
  }
  return NULL;
}

static void copy_part(Text *out, Bytes log, size_t from, size_t to) {
  text_append_bytes(out, log.data + from, to - from);
}

static void end_last_line(Text *out, const char *ending) {
  const bool is_empty = !out->length || str_equal(out->data, UTF8_BOM);
  if (!is_empty && out->data[out->length - 1] != '\n' && out->data[out->length - 1] != '\r')
    text_append(out, ending);
}

// From the first line between the markers that is not kwb's to the last, less kwb's own lines.
static void copy_stray_prose(Text *out, Bytes log, const FoundTable *table, const char *ending) {
  size_t blanks_from = 0;  // where the blank lines after the last stray one start; 0 for none
  bool is_first = true;
  EACH_LINE (line, log, line_at(log, table->start).next, table->end) {
    const char *text = table_line(out->arena, log, line);
    if (text && *text) blanks_from = 0;
    if (text) continue;
    if (is_first) end_last_line(out, ending);
    if (!blanks_from) text_append(out, ending);
    copy_part(out, log, blanks_from ? blanks_from : line.start, line.next);
    blanks_from = line.next;
    is_first = false;
  }
}

// Returns the place in the log up to which it has been dealt with.
static size_t write_table(Text *out, Bytes log, const FoundTable *table, const char *usual_ending) {
  const Line first = line_at(log, table->start);
  const char *ending = first.next > first.stop
                           ? arena_copy(out->arena, log.data + first.stop, first.next - first.stop)
                           : usual_ending;
  text_append(out, table->renewed->marker);
  copy_part(out, log, first.start + marker_length(log, first), first.stop);
  text_append_lines(out, str_format(out->arena, "\n\n%s\n", table->renewed->text), ending);
  if (!table->is_closed) {
    text_printf(out, "%s%s", TABLE_END, ending);
    return table->end;
  }
  const Line last = line_at(log, table->end);
  copy_part(out, log, last.start, last.next);
  copy_stray_prose(out, log, table, ending);
  return last.next;
}

static bool is_current(Arena *arena, Bytes log, const FoundTable *table) {
  const size_t from = line_at(log, table->start).next;
  const char *text = str_from_file(arena, (Bytes){log.data + from, table->end - from});
  return table->is_closed && str_equal(table->marker, table->renewed->marker) &&
         str_equal(text, str_format(arena, "\n%s\n", table->renewed->text));
}

Bytes devlog_text_renew(Arena *arena, Bytes log, FoundTables tables) {
  const char *ending = bytes_line_ending(log);
  Text out = text_open(arena);
  size_t done = 0;
  EACH (table, tables) {
    if (!table->renewed || is_current(arena, log, table)) continue;
    copy_part(&out, log, done, table->start);
    done = write_table(&out, log, table, ending);
  }
  copy_part(&out, log, done, log.size);
  return (Bytes){out.data, out.length};
}

// Adds an empty line on either side, where there is none.
static Bytes insert_paragraph(Arena *arena, Bytes log, size_t at, const char *paragraph) {
  const char *ending = bytes_line_ending(log);
  bool follows_text = false;
  EACH_LINE (line, log, 0, at) follows_text = trimmed_length(log, line) > 0;
  Text out = text_open(arena);
  copy_part(&out, log, 0, at);
  end_last_line(&out, ending);
  if (follows_text) text_append(&out, ending);
  text_append_lines(&out, paragraph, ending);
  text_append_lines(&out, at < log.size ? "\n\n" : "\n", ending);
  copy_part(&out, log, at, log.size);
  return (Bytes){out.data, out.length};
}

Bytes devlog_text_add_section(Arena *arena, Bytes log, const char *plan, const char *opening) {
  if (find_line(log, 0, DEVLOG_TABLE_START, plan) < log.size) return log;
  const char *table = str_format(arena, "%s%s -->\n%s", DEVLOG_TABLE_START, plan, TABLE_END);
  const size_t heading = find_line(log, 0, HEADING, plan);
  if (heading < log.size)
    return insert_paragraph(arena, log, find_line(log, line_at(log, heading).next, HEADING, ""),
                            table);
  const char *section =
      str_format(arena, "%s%s\n\n%s%s%s", HEADING, plan, opening, *opening ? "\n\n" : "", table);
  return insert_paragraph(arena, log, log.size, section);
}

const char *devlog_text_prose(Arena *arena, Bytes log, const char *plan) {
  const size_t table = find_line(log, 0, DEVLOG_TABLE_START, plan);
  const size_t heading = find_line(log, 0, HEADING, plan);
  return heading < table ? str_from_file(arena, (Bytes){log.data + heading, table - heading}) : "";
}

Bytes devlog_text_add_paragraph(Arena *arena, Bytes log, const char *plan, const char *paragraph) {
  if (strstr(devlog_text_prose(arena, log, plan), str_format(arena, "\n\n%s\n\n", paragraph)))
    return log;
  return insert_paragraph(arena, log, find_line(log, 0, DEVLOG_TABLE_START, plan), paragraph);
}

typedef struct {
  Bytes prose;
  size_t copied;
  Text escaped;
} Escaper;

static int escape_markup(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *context) {
  Escaper *escaper = context;
  const char *prose = escaper->prose.data;
  const size_t from = (uintptr_t)text - (uintptr_t)prose;  // md4c has its own text for line ends
  if (type != MD_TEXT_HTML || from >= escaper->prose.size) return 0;
  for (size_t at = from; at < from + size; at++) {
    if (prose[at] != '<') continue;
    copy_part(&escaper->escaped, escaper->prose, escaper->copied, at);
    text_append(&escaper->escaped, at && prose[at - 1] == '\\' ? "&lt;" : "\\<");
    escaper->copied = at + 1;
  }
  return 0;
}

static int pass_block(MD_BLOCKTYPE type, void *detail, void *context) {
  (void)type, (void)detail, (void)context;
  return 0;
}

static int pass_span(MD_SPANTYPE type, void *detail, void *context) {
  (void)type, (void)detail, (void)context;
  return 0;
}

// Only a parser can tell HTML from code. Once a tag is text, its backticks may pair up anew and
// uncover another, so this goes on until none is left.
static const char *escape_html(Arena *arena, const char *prose) {
  const MD_PARSER parser = {.enter_block = pass_block,
                            .leave_block = pass_block,
                            .enter_span = pass_span,
                            .leave_span = pass_span,
                            .text = escape_markup};
  for (;;) {
    Escaper escaper = {str_bytes(prose), 0, text_open(arena)};
    md_parse(prose, (MD_SIZE)escaper.prose.size, &parser, &escaper);
    if (!escaper.copied) return prose;
    text_append(&escaper.escaped, prose + escaper.copied);
    prose = escaper.escaped.data;
  }
}

const char *devlog_text_confine(Arena *arena, const char *prose) {
  Text text = text_open(arena);
  const char *fence = NULL;
  const Strings lines =
      str_split(arena, str_trim(arena, str_from_file(arena, str_bytes(prose))), '\n');
  EACH (line, lines) {
    const char *words = *line + strspn(*line, " ");
    const size_t marks = strspn(words, *words == '~' ? "~" : "`");
    const bool is_heading = str_starts(*line, "# ") || str_starts(*line, "## ");
    text_separate(&text, "\n");
    if (fence && (str_starts(*line, "## ") || str_starts(*line, "<!--"))) text_append(&text, " ");
    if (!fence && is_heading) text_append(&text, "##");
    const char *escape = !fence && *words == '<' ? "\\" : "";
    text_printf(&text, "%.*s%s%s", (int)(words - *line), *line, escape, words);
    if (fence && str_starts(words, fence) && !words[marks + strspn(words + marks, " ")]) {
      fence = NULL;
    } else if (!fence && marks >= 3 && !strchr(words + marks, '`')) {
      fence = arena_copy(arena, words, marks);
    }
  }
  if (fence) text_printf(&text, "\n%s", fence);
  return escape_html(arena, text.data);
}
