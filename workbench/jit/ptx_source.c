// PTX as a language of the JIT: the job that its helper, kwb-ptxas, is given.
#include <inttypes.h>
#include <string.h>

#include "base/child.h"
#include "base/install.h"
#include "jit/compiler.h"
#include "program/number.h"

enum { PROBE_TIMEOUT_S = 30 };

static bool find_compiler(Arena *arena, const LanguageTraits *language, Compiler *compiler,
                          Error *error) {
  const char *ptxas = toolkit_find_program(arena, "ptxas");
  ProgramResult ran = {.output = ""};
  if (ptxas)
    child_run(arena, (const char *[]){ptxas, "--version", NULL}, PROBE_TIMEOUT_S, NULL, &ran,
              error);
  const char *release = strstr(ran.output, ", V");
  if (!release) {
    error_set(error, ERROR_MISSING, "cannot compile PTX: found no ptxas that runs");
    return HINT(error, "install the CUDA toolkit, or `pip install %s`", language->packages);
  }
  release += strlen(", V");
  const char *version = str_format(arena, "ptxas %.*s", (int)strcspn(release, "\n"), release);
  const char *const argv[] = {install_path(arena, "libexec/kwb-ptxas"), ptxas, version, NULL};
  *compiler = (Compiler){arena_copy(arena, argv, sizeof argv), version, "/", version, NULL};
  return true;
}

// A float is written as a double, which PTX converts to the type of its instruction.
static const char *literal(Arena *arena, Value value) {
  if (value.kind == VALUE_FLOAT) return str_format(arena, "0d%016llX", double_to_bits(value.real));
  if (value_is_int(value)) return str_format(arena, "%" PRId64, value.integer);
  return value.kind == VALUE_STRING && str_is_identifier(value.string) ? value.string : NULL;
}

// PTX has no constants of its own, so each `cfg::name` gives way to its value.
static const char *substitute(Arena *arena, const char *source, Constants constants) {
  static const char PREFIX[] = "cfg::";
  Text text = text_open(arena);
  for (const char *mark; (mark = strstr(source, PREFIX));) {
    const char *name = mark + strlen(PREFIX);
    const size_t length = str_word_length(name);
    const char *value = NULL;
    EACH (constant, constants) {
      if (strlen(constant->name) == length && str_starts(name, constant->name))
        value = literal(arena, constant->value);
    }
    text_append_bytes(&text, source, (size_t)((value ? mark : name + length) - source));
    text_append(&text, value ? value : "");
    source = name + length;
  }
  text_append(&text, source);
  return text.data;
}

static void write_job(const Unit *unit, Packet *job) {
  Arena *arena = json_arena(job->head);
  const SourceFile *file = &unit->sources.items[0];
  json_set_string(job->head, "path", file->path);
  json_set_string(job->head, "source", substitute(arena, file->written, unit->constants));
  json_set(job->head, "kernels", json_strings(arena, unit->kernels));
  Json *flags = json_set_array(job->head, "flags");
  json_push(flags, json_string(arena, str_format(arena, "-arch=%s", unit->arch)));
  EACH (option, unit->options) {
    if (!str_equal(option->name, "max_registers")) continue;
    const char *flag = str_format(arena, "--maxrregcount=%" PRId64, option->value.integer);
    json_push(flags, json_string(arena, flag));
  }
}

const CompilerOps PTXAS_OPS = {find_compiler, write_job};
