#include "jit/nvrtc_report.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DIAGNOSTICS = 20, MAX_CONTEXT_BYTES = 700 };

Json *report_add(Image *image, const char *severity, const char *file, long line,
                 const char *message) {
  Json *diagnostic = diagnostic_make(json_arena(image->diagnostics), severity, file, line, message);
  size_t alike = 0;
  JSON_EACH (earlier, image->diagnostics) {
    if (json_equal(earlier, diagnostic)) return diagnostic;
    alike += str_equal(json_get_text(earlier, "severity"), severity);
  }
  return alike < MAX_DIAGNOSTICS ? json_push(image->diagnostics, diagnostic) : diagnostic;
}

static const char *after(const char *text, const char *marker) {
  const char *found = text ? strstr(text, marker) : NULL;
  return found ? found + strlen(marker) : NULL;
}

// "kernels/a.cu(12): error: ...", or with "warning #177-D" or "catastrophic error".
static Json *read_compiler_line(Arena *arena, const char *line, const char *source, Image *image) {
  const char *close = strstr(line, "): ");
  const char *open = close ? memrchr(line, '(', (size_t)(close - line)) : NULL;
  const char *message = close ? after(close + 3, ": ") : NULL;
  if (!open || !message || line[0] == ' ') return NULL;
  const char *kind = arena_copy(arena, close + 3, (size_t)(message - close - 3));
  if (!strstr(kind, "error") && !strstr(kind, "warning")) return NULL;

  const char *severity = strstr(kind, "error") ? "error" : "warning";
  const char *file = arena_copy(arena, line, (size_t)(open - line));
  if (strstr(message, "open source file") || str_ends(message, "No such file or directory")) {
    message = str_format(arena,
                         "%s; a source may include only files under kernels/, the toolkit's and "
                         "the system's headers, and the plan's `libraries`",
                         message);
  }
  if (strstr(message, "namespace \"cfg\" has no member")) {
    message = str_format(
        arena, "%s; cfg holds the params, fields and lets that are neither dynamic nor null",
        message);
  }
  if (!str_equal(file, GENERATED_FILE) && !str_starts(file, "__nv_")) {
    return report_add(image, severity, file, strtol(open + 1, NULL, 10), message);
  }
  // The first such error says it all; the rest follow from it.
  JSON_EACH (earlier, image->diagnostics) {
    if (str_equal(json_get_text(earlier, "severity"), "error")) return json_object(arena);
  }
  report_add(image, severity, source, 0,
             str_format(arena,
                        "%s; check the plan's `kernel` and `symbols` names, and that no name of "
                        "the plan is a C++ keyword",
                        message));
  return json_object(arena);
}

// ptxas reports ignored setmaxnreg and serialized wgmma as mere information, with a C75xx number.
static void read_other_line(const char *line, const char *source, Image *image) {
  const char *message = after(line, ": ");
  if (!message || line[0] == ' ') return;
  const size_t head = (size_t)(message - line);
  if (memmem(line, head, "error", 5) || memmem(line, head, "fatal", 5) ||
      str_starts(message, "error")) {
    report_add(image, "error", source, 0, message);
  } else if (memmem(line, head, "warning", 7) || strstr(message, "(C75")) {
    report_add(image, "warning", source, 0, message);
  }
}

void report_diagnostics(Arena *arena, const char *log, const char *source, Image *image) {
  const Strings lines = str_split(arena, log, '\n');
  for (size_t i = 0; i < lines.count; i++) {
    Json *diagnostic = read_compiler_line(arena, lines.items[i], source, image);
    if (!diagnostic) {
      read_other_line(lines.items[i], source, image);
      continue;
    }
    Text context = text_open(arena);
    while (i + 1 < lines.count && lines.items[i + 1][0] == ' ') {
      text_separate(&context, "\n");
      text_append(&context, lines.items[++i]);
    }
    if (context.length)
      json_set_string(diagnostic, "context", str_clip(arena, context.data, MAX_CONTEXT_BYTES));
  }
}

// The number that stands before `unit`, as in "36 bytes smem".
static int64_t figure_before(const char *text, const char *unit) {
  const char *at = strstr(text, unit);
  if (!at) return 0;
  while (at > text && at[-1] >= '0' && at[-1] <= '9') at--;
  return strtoll(at, NULL, 10);
}

static void read_usage(Arena *arena, const char *log, Kernel *kernel) {
  const char *start = after(log, str_format(arena, "Function properties for %s\n", kernel->symbol));
  const char *used = after(start, "Used ");
  if (!used) return;
  const char *section = arena_copy(arena, start, (size_t)(strchrnul(used, '\n') - start));
  kernel->registers = figure_before(section, " registers");
  kernel->smem_bytes = figure_before(section, " bytes smem");
  kernel->stack_bytes = figure_before(section, " bytes stack frame");
  kernel->spill_bytes = figure_before(section, " bytes spill stores");
}

// Reads up to `most` numbers separated by commas.
static void read_numbers(const char *text, int64_t *numbers, size_t most) {
  for (size_t i = 0; text && i < most; i++) {
    char *end;
    numbers[i] = strtoll(text, &end, 10);
    text = *end == ',' ? end + 1 : NULL;
  }
}

static void read_directives(Arena *arena, const char *ptx, Kernel *kernel) {
  const char *start = after(ptx, str_format(arena, ".entry %s(", kernel->symbol));
  if (!start) return;
  const char *head = arena_copy(arena, start, strcspn(start, "{"));
  int64_t threads[3] = {0, 1, 1};
  read_numbers(after(head, ".maxntid "), threads, 3);
  kernel->max_threads = threads[0] * threads[1] * threads[2];
  const char *cluster = after(head, ".reqnctapercluster ");
  if (cluster) kernel->cluster[1] = kernel->cluster[2] = 1;
  read_numbers(cluster, kernel->cluster, 3);
}

static void read_signature(Arena *arena, const char *ptx, size_t index, Kernel *kernel) {
  enum { MOST_PARAMETERS = 256, TABLE_BYTES = 2 + 8 * MOST_PARAMETERS };
  const char *table = after(ptx, str_format(arena, " " SIGNATURE_SYMBOL "%zu[", index));
  if (!table || kernel->parameters.count) return;
  int64_t *bytes = NEW_ARRAY(arena, int64_t, TABLE_BYTES);
  read_numbers(after(arena_copy(arena, table, strcspn(table, ";")), "{"), bytes, TABLE_BYTES);
  for (int64_t i = 0; i < MIN_OF(bytes[0] + 256 * bytes[1], MOST_PARAMETERS); i++) {
    const int64_t *entry = bytes + 2 + 8 * i;
    const int alignment = (int)(entry[6] + 256 * entry[7]);
    LIST_PUSH(arena, kernel->parameters,
              (Parameter){(ParameterKind)(entry[0] & 3), (Dtype)MIN_OF(entry[2], DTYPE_COUNT),
                          (int)(entry[4] + 256 * entry[5]), MAX_OF(alignment, 1)});
  }
}

// A declaration is ".global .align 4 .u32 name;", perhaps with a size or an initial value.
static void read_globals(Arena *arena, const char *ptx, Image *image) {
  for (const char *at = ptx; (at = strstr(at, ".global")); at++) {
    if (at > ptx && str_is_word_char(at[-1])) continue;
    const char *rest = at + strlen(".global");
    if (!strchr(" \t\n", *rest) || rest[strspn(rest, " \t\n")] != '.') continue;
    const char *end = rest + strcspn(rest, "[=;,)");
    if (*end == ',' || *end == ')') continue;  // a parameter's attribute
    while (end > rest && end[-1] == ' ') end--;
    const char *name = end;
    while (str_is_word_char(name[-1]) || name[-1] == '$') name--;
    LIST_PUSH(arena, image->globals, arena_copy(arena, name, (size_t)(end - name)));
  }
}

// A declaration is a line such as ".const .align 4 .b8 name[64];", perhaps with an initial value.
static bool read_constant(Arena *arena, const char *line, ConstantVariable *variable) {
  const char *head = arena_copy(arena, line, strcspn(line, "=;\n"));
  const char *type = after(head, ".const .align ") ? strrchr(head, '.') : NULL;
  const char *name = after(type, " ");
  if (!name) return false;
  const char *count = after(name, "[");
  variable->symbol = arena_copy(arena, name, strcspn(name, "[ "));
  variable->bytes = strtol(type + 2, NULL, 10) / 8 * (count ? strtol(count, NULL, 10) : 1);
  return true;
}

static bool is_read(Arena *arena, const char *ptx, const char *symbol) {
  return strstr(ptx, str_format(arena, "[%s]", symbol)) ||
         strstr(ptx, str_format(arena, "[%s+", symbol)) ||
         strstr(ptx, str_format(arena, ", %s;", symbol));
}

void report_variables(Arena *arena, ConstantVariables variables, const char *source, Image *image) {
  const char *ptx = image->ptx.data;
  for (const char *at = ptx; (at = strstr(at, ".const .align ")); at++) {
    ConstantVariable declared;
    if (!read_constant(arena, at, &declared)) continue;
    bool has_value = at[strcspn(at, "=;")] == '=';
    EACH (variable, variables) {
      if (!str_equal(variable->symbol, declared.symbol)) continue;
      variable->bytes = declared.bytes;
      has_value = true;
    }
    if (has_value || !is_read(arena, ptx, declared.symbol)) continue;
    report_add(
        image, "warning", source, 0,
        str_format(arena, "the __constant__ `%s` holds zeros; fill it with a stage's `symbols`",
                   declared.symbol));
  }
  EACH (variable, variables) {
    if (variable->bytes) continue;
    report_add(image, "error", source, 0,
               str_format(arena, "`%s` is in `symbols`, and is not __constant__", variable->name));
    image->compiled = false;
  }
  EACH (kernel, image->kernels) kernel->variables = variables;
}

void report_resources(Arena *arena, const char *log, const char *source, Image *image) {
  const char *ptx = image->ptx.data;
  const char *version = after(after(ptx, "release "), ", V");
  image->toolchain = version ? arena_copy(arena, version, strcspn(version, "\n")) : "";
  read_globals(arena, ptx, image);
  EACH (kernel, image->kernels) {
    read_usage(arena, log, kernel);
    read_directives(arena, ptx, kernel);
    read_signature(arena, ptx, (size_t)(kernel - image->kernels.items), kernel);
    if (!kernel->spill_bytes) continue;
    report_add(image, "warning", source, 0,
               str_format(arena, "`%s` spills %lld bytes of registers to local memory",
                          kernel->name, (long long)kernel->spill_bytes));
  }
  if (strstr(ptx, ") malloc\n") || strstr(ptx, ") malloc(")) {
    report_add(image, "error", source, 0,
               "a kernel may not allocate; declare `scratch` in the plan");
    image->compiled = false;
  }
}
