// A plan's compile unit: its sources, and the constants, macros and options that go with them.
#include <string.h>

#include "plan/link.h"
#include "plan/sources.h"

static const Key OPTION_KEYS[] = {
    {"fast_math", IS_EXPRESSION},
    {"max_registers", IS_EXPRESSION | IS_NULL},
    {"override_macros", IS_EXPRESSION},
    {0},
};

typedef struct {
  Strings names;
  bool all;  // `cfg` is used in a way that could reach any name
} Usage;

static void scan_usage(Arena *arena, const char *text, Usage *usage) {
  for (const char *at = text; (at = strstr(at, "cfg")); at += 3) {
    if ((at > text && str_is_word_char(at[-1])) || str_is_word_char(at[3])) continue;
    const char *name = str_starts(at + 3, "::") ? at + 5 : "";
    const size_t length = str_word_length(name);
    usage->all |= length == 0 || name[length] == '#';
    LIST_PUSH(arena, usage->names, arena_copy(arena, name, length));
  }
}

// Leaving out the names that the source does not use lets tilings that differ only in their launch
// share one binary.
static Usage find_usage(Frame *frame, Sources sources) {
  Arena *arena = frame->linker->arena;
  Usage usage = {0};
  EACH (file, sources) scan_usage(arena, sources_without_comments(arena, file->text), &usage);
  EACH (kernel, frame->kernels) scan_usage(arena, *kernel, &usage);
  // An unknown name may be a macro's parameter, which can stand for any.
  EACH (used, usage.names) {
    bool known = str_ends(*used, "_t");
    EACH (name, frame->names) known |= str_equal(name->name, *used);
    usage.all |= !known;
  }
  return usage;
}

// A Python kernel takes a constant as a parameter of its name, in either case, or as a hint.
static Usage find_python_usage(Frame *frame, const char *source) {
  static const char HINTS[] = " num_warps num_stages num_ctas num_worker_warps occupancy maxnreg ";
  Arena *arena = frame->linker->arena;
  char *words = str_format(arena, " %s%s", source, HINTS);
  for (char *c = words; *c; c++) {
    if (!str_is_word_char(*c)) *c = ' ';
  }
  Usage usage = {0};
  EACH (name, frame->names) {
    if (strcasestr(words, str_format(arena, " %s ", name->name)))
      LIST_PUSH(arena, usage.names, name->name);
  }
  return usage;
}

static NamedCells used_constants(Frame *frame, Usage usage) {
  Arena *arena = frame->linker->arena;
  NamedCells constants = {0};
  EACH (name, frame->names) {
    bool hidden = false;
    for (const Name *later = name + 1; later < frame->names.items + frame->names.count; later++) {
      hidden |= str_equal(later->name, name->name);
    }
    if (hidden) continue;
    const bool named = strings_contain(usage.names, name->name) ||
                       strings_contain(usage.names, str_format(arena, "%s_t", name->name));
    const bool used = named || (usage.all && (!name->inherited || link_try_inherited(frame, name)));
    if (used && !link_is_dynamic(frame, link_name(frame, name))) {
      LIST_PUSH(arena, constants, (NamedCell){name->name, name->cell});
    }
  }
  return constants;
}

static NamedCells link_static_members(Frame *frame, const Json *object, bool numeric) {
  NamedCells cells = {0};
  JSON_EACH (json, object) {
    if (!link_identifier(frame, json)) break;
    const Cell form = {.formula = link_parse(frame, json),
                       .want = numeric ? WANT_INT : WANT_ANY,
                       .nullable = true};
    const CellId cell = link_cell(frame, json, form);
    if (link_is_dynamic(frame, cell)) {
      link_fail(frame, json, "pass it as an argument, or take the param out of `dynamic`",
                "`%s` is compiled in, so it cannot depend on a dynamic param", json_key(json));
    }
    LIST_PUSH(frame->linker->arena, cells, (NamedCell){json_key(json), cell});
  }
  return cells;
}

static const char *source_path(Frame *frame, Language language) {
  Arena *arena = frame->linker->arena;
  const char *source = json_get_text(frame->json, "source");
  const char *name = json_get_text(frame->json, "name");
  const char *ending = LANGUAGES[language].ending;
  if (!source) source = str_format(arena, "%s%s", name ? name : "reference", ending);
  if (language != LANGUAGE_CUDA && !str_ends(source, ending)) {
    link_fail(frame, json_get(frame->json, "source"), "rename the file", "a %s source ends in %s",
              LANGUAGES[language].name, ending);
  }
  const char *path = sources_path(arena, frame->op->name, source);
  if (!path || strpbrk(path, "\"\\\n")) {
    link_fail(frame, json_get(frame->json, "source"),
              "name a file in the op's folder under kernels/",
              "the source `%s` lies outside kernels/", source);
  }
  return path;
}

void link_unit(Frame *frame) {
  Linker *linker = frame->linker;
  if (!frame->units.count || linker->failed) return;
  Language language = link_language(frame);
  const Json *options = json_get(frame->json, "options");
  const Json *for_cuda = json_get(frame->json, "defines");
  const Json *libraries = json_get(frame->json, "libraries");
  if (!for_cuda) for_cuda = libraries;
  if (!for_cuda) for_cuda = json_get(options, "fast_math");
  if (!for_cuda) for_cuda = json_get(options, "override_macros");
  if (!for_cuda && !LANGUAGES[language].caps_registers)
    for_cuda = json_get(options, "max_registers");
  if (for_cuda && language != LANGUAGE_CUDA)
    link_fail(frame, for_cuda, "remove it", "%s has no `%s`", LANGUAGES[language].name,
              json_key(for_cuda));
  if (options) link_shape(frame, options, OPTION_KEYS);
  const char *path = source_path(frame, language);
  if (linker->failed) return;

  UnitForm unit = {.language = language};
  if (!link_ok(frame, schema_strings(libraries, &unit.libraries, linker->error))) return;
  if (!link_ok(frame, sources_gather(linker->arena, linker->workspace, path, &unit.sources,
                                     linker->error))) {
    error_place(linker->error, "%s", json_place(frame->json));
    return;
  }
  EACH (file, unit.sources) hash_add_text(&linker->hash, file->digest.hex);
  unit.constants = used_constants(
      frame, language_is_python(language) ? find_python_usage(frame, unit.sources.items[0].written)
                                          : find_usage(frame, unit.sources));
  unit.defines = link_static_members(frame, json_get(frame->json, "defines"), false);
  unit.options = link_static_members(frame, options, true);
  EACH (index, frame->units) linker->plan->units.items[*index] = unit;
}
