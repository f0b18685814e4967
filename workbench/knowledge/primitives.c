// This is no C++ parser: it knows braces, comments and strings, which is enough for tidy headers.
#include "knowledge/primitives.h"

#include <ctype.h>
#include <string.h>

#include "knowledge/survey.h"

enum { MAX_DEPTH = 16 };

typedef struct {
  Arena *arena;
  const char *at;
  const char *wanted;  // NULL for everything
  Strings shown;
} Scanner;

// Past the comment, string or single character at `at`.
static const char *step(const char *at) {
  if (str_starts(at, "//")) return strchrnul(at, '\n');
  if (str_starts(at, "/*") && strstr(at + 2, "*/")) return strstr(at + 2, "*/") + 2;
  if (*at != '"' && *at != '\'') return *at ? at + 1 : at;
  const char *end = at + 1;
  while (*end && *end != *at && *end != '\n') end += end[0] == '\\' && end[1] ? 2 : 1;
  return *end == *at ? end + 1 : at + 1;
}

// Past the group that opens at `at`.
static const char *skip_group(const char *at, char opening, char closing) {
  int depth = 0;
  do {
    depth += (*at == opening) - (*at == closing);
    at = step(at);
  } while (*at && depth > 0);
  return at;
}

static const char *skip_directive(const char *at) {
  do at = strchrnul(at + 1, '\n');
  while (*at && at[-1] == '\\');
  return at;
}

// To the first of `stops` outside parentheses.
static const char *scan_to(const char *at, const char *stops) {
  while (*at && !strchr(stops, *at)) at = *at == '(' ? skip_group(at, '(', ')') : step(at);
  return at;
}

static const char *skip_space(const char *at) {
  while (isspace((unsigned char)*at)) at++;
  return at;
}

// A declaration without the template parameters, constraints and alignment that precede its name.
static const char *essence_of(Arena *arena, const char *head) {
  Text essence = text_open(arena);
  for (const char *at = head; *at;) {
    if (str_starts(at, "template <") || str_starts(at, "template<")) {
      at = skip_group(strchr(at, '<'), '<', '>');
    } else if (str_starts(at, "alignas(") || str_starts(at, "requires(")) {
      at = skip_group(strchr(at, '('), '(', ')');
    } else {
      text_append_bytes(&essence, at++, 1);
    }
  }
  return str_trim(arena, essence.data);
}

static const char *name_of(Arena *arena, const char *essence) {
  const bool is_type = str_starts(essence, "struct ") || str_starts(essence, "class ") ||
                       str_starts(essence, "enum ");
  const char *end = essence + strcspn(essence, is_type ? ":<" : "(=[");
  while (end > essence && !str_is_word_char(end[-1])) end--;
  const char *start = end;
  while (start > essence && str_is_word_char(start[-1])) start--;
  return arena_copy(arena, start, (size_t)(end - start));
}

static void scan_scope(Scanner *scanner, int depth, const char *indent, bool hidden, Text *out);

// A function's head, without a constructor's initialisers.
static const char *signature_of(Arena *arena, const char *head) {
  const char *colon = scan_to(head, ":");
  while (colon[0] && (colon[1] == ':' || (colon > head && colon[-1] == ':')))
    colon = scan_to(colon + 1, ":");
  return str_trim(arena, arena_copy(arena, head, (size_t)(colon - head)));
}

// The declaration at the scanner, as the reference shows it. `name` is empty if it declares
// nothing.
static const char *scan_declaration(Scanner *scanner, int depth, const char *indent,
                                    const char **name) {
  Arena *arena = scanner->arena;
  const char *start = scanner->at;
  const char *end = scan_to(start, ";{}");
  const char *head = str_trim(arena, arena_copy(arena, start, (size_t)(end - start)));
  const char *essence = essence_of(arena, head);
  const bool is_class = str_starts(essence, "class ");
  const bool has_members = is_class || str_starts(essence, "struct ");
  *name = has_members && *end == ';' ? "" : name_of(arena, essence);
  Text text = text_open(arena);

  if (*end == '{' && has_members) {
    text_printf(&text, "%s {\n%s", head, is_class ? " public:\n" : "");
    scanner->at = end + 1;
    scan_scope(scanner, depth + 1, str_format(arena, "%s  ", indent), is_class, &text);
    text_printf(&text, "%s};", indent);
  } else if (*end == '{' && strchr(essence, '(') && !str_ends(essence, "=")) {
    text_printf(&text, "%s;", signature_of(arena, head));
    scanner->at = skip_group(end, '{', '}');
  } else {
    if (*end == '{') end = scan_to(skip_group(end, '{', '}'), ";");
    if (*end == ';') end++;
    if (str_starts(end, "  //")) end = strchrnul(end, '\n');
    text_append_bytes(&text, start, (size_t)(end - start));
    scanner->at = end;
  }
  return text.data;
}

static bool is_macro_call(const char *at) {
  const size_t length = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  return length > 1 && at[length] == '(';
}

static void scan_namespace(Scanner *scanner, int depth, Text *out) {
  const char *opening = scan_to(scanner->at, "{;");
  const char *name = arena_copy(scanner->arena, scanner->at, (size_t)(opening - scanner->at));
  scanner->at = step(opening);
  if (*opening != '{') return;
  if (strstr(name, "detail")) {
    scanner->at = skip_group(opening, '{', '}');
    return;
  }
  Text inside = text_open(scanner->arena);
  scan_scope(scanner, depth + 1, "", false, &inside);
  const bool goes_without_saying = str_equal(name, "namespace kwb ") || !inside.length;
  if (goes_without_saying) text_append(out, inside.data);
  if (!goes_without_saying) text_printf(out, "%s{\n%s}\n", name, inside.data);
}

// Up to the scope's closing brace, and past it. A comment belongs to what directly follows it.
static void scan_scope(Scanner *scanner, int depth, const char *indent, bool hidden, Text *out) {
  Arena *arena = scanner->arena;
  Text comment = text_open(arena);
  while (*(scanner->at = skip_space(scanner->at)) && *scanner->at != '}' && depth < MAX_DEPTH) {
    const char *at = scanner->at;
    if (str_starts(at, "//")) {
      scanner->at = step(at);
      text_printf(&comment, "%s%.*s\n", indent, (int)(scanner->at - at), at);
      if (!str_starts(scanner->at, "\n\n")) continue;
    } else if (*at == '#' || *at == ';') {
      scanner->at = *at == '#' ? skip_directive(at) : at + 1;
    } else if (is_macro_call(at)) {
      scanner->at = skip_group(strchr(at, '('), '(', ')');
    } else if (str_starts(at, "public:") || str_starts(at, "private:") ||
               str_starts(at, "protected:")) {
      hidden = !str_starts(at, "public:");
      scanner->at = strchr(at, ':') + 1;
    } else if (str_starts(at, "namespace ")) {
      scan_namespace(scanner, depth, out);
    } else {
      const char *name;
      const char *text = scan_declaration(scanner, depth, indent, &name);
      const bool wanted = *indent || !scanner->wanted || str_equal(name, scanner->wanted);
      if (wanted && *name && !hidden) {
        text_printf(out, "%s%s%s\n", comment.data, indent, text);
        LIST_PUSH(arena, scanner->shown, name);
      }
    }
    comment = text_open(arena);
  }
  scanner->at = step(scanner->at);
}

Strings primitives_declared(Arena *arena, const char *source) {
  Text declarations = text_open(arena);
  Scanner scanner = {arena, source, NULL, {0}};
  scan_scope(&scanner, 0, "", false, &declarations);
  return scanner.shown;
}

static void append_header(Text *reference, const char *file, const char *source, const char *name) {
  Arena *arena = reference->arena;
  Text declarations = text_open(arena);
  Scanner scanner = {arena, source, name, {0}};
  scan_scope(&scanner, 0, "", false, &declarations);
  if (!declarations.length) return;
  text_separate(reference, "\n");
  text_printf(reference, "## `#include <kwb/%s>`\n\n", file);
  const Strings lines = str_split(arena, source, '\n');
  for (size_t i = 0; i < lines.count && str_starts(lines.items[i], "//"); i++)
    text_printf(reference, "%s\n", str_trim(arena, lines.items[i] + 2));
  text_printf(reference, "\n```cuda\n%s```\n", declarations.data);
}

const char *primitives_reference(Arena *arena, const Workspace *workspace, const char *name,
                                 Error *error) {
  Text reference = text_open(arena);
  if (name && str_starts(name, "kwb::")) name += strlen("kwb::");
  if (!name) {
    text_append(&reference,
                "# Primitives\n\nAll are in `namespace kwb`. `show NAME` opens one, and "
                "`show FILE.cuh` a header with its bodies.\n");
  }
  const Strings files = workspace_list(arena, workspace, PRIMITIVES_FOLDER);
  EACH (file, files) {
    if (!str_ends(*file, ".cuh")) continue;
    const char *source =
        workspace_read(arena, workspace, path_join(arena, PRIMITIVES_FOLDER, *file), error);
    if (!source) return NULL;
    append_header(&reference, *file, source, name);
  }
  return reference.data;
}
