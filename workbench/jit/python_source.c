// Triton, cuTile and the CuTe DSL as languages of the JIT. Their helper is python/kwb_compilers.
#include <string.h>

#include "base/child.h"
#include "base/install.h"
#include "jit/compiler.h"

enum { PROBE_TIMEOUT_S = 30, OUTLINE_TIMEOUT_S = 120, MAX_ADAPTER_BYTES = 1 << 20 };

static const char *adapters_folder(Arena *arena) {
  return install_path(arena, "share/kwb/python/kwb_compilers");
}

const char *python_locate_package(Arena *arena, const char *package) {
  const char *const argv[] = {python_find(arena), "-B", adapters_folder(arena), package,
                              "--locate",         NULL};
  ProgramResult ran;
  Error absent;
  const bool found =
      argv[0] && child_run(arena, argv, PROBE_TIMEOUT_S, NULL, &ran, &absent) && ran.status == 0;
  return found ? str_trim(arena, ran.output) : NULL;
}

static Digest hash_adapters(Arena *arena, const char *folder) {
  Hash hash = hash_open();
  const Strings names = folder_list(arena, folder);
  EACH (name, names) {
    Bytes text;
    Error ignored;
    if (str_ends(*name, ".py") &&
        file_read(arena, path_join(arena, folder, *name), MAX_ADAPTER_BYTES, &text, &ignored))
      hash_add(&hash, text.data, text.size);
  }
  return hash_finish(&hash);
}

static const char *last_line(Arena *arena, const char *output, const char *otherwise) {
  const Strings lines = str_split(arena, str_trim(arena, output), '\n');
  return lines.count ? lines.items[lines.count - 1] : otherwise;
}

// Reads the packages' versions without importing them.
static const char *ask_version(Arena *arena, const char *python, const char *adapters,
                               const LanguageTraits *language, Error *error) {
  const char *const argv[] = {python, "-B", adapters, language->name, "--version", NULL};
  ProgramResult ran = {.status = -1, .output = "there is no such Python"};
  if (python && !child_run(arena, argv, PROBE_TIMEOUT_S, NULL, &ran, error)) ran.output = "";
  const char *said = last_line(arena, ran.output, "Python does not start");
  if (ran.status == 0 && *ran.output) return said;
  error_set(error, ERROR_MISSING, "cannot compile %s with %s: %s", language->name,
            python ? python : "python3 or KWB_PYTHON", said);
  return HINT_NULL(error, "`pip install %s`, or point KWB_PYTHON at a Python that has it",
                   language->packages);
}

const Json *python_outline(Arena *arena, const char *path, const char *kernel, const Watch *watch,
                           Error *error) {
  const char *python = python_find(arena);
  const char *adapters = adapters_folder(arena);
  const char *const argv[] = {python, "-B", adapters, "triton", "--outline", path, kernel, NULL};
  ProgramResult ran;
  if (!ask_version(arena, python, adapters, &LANGUAGES[LANGUAGE_TRITON], error) ||
      !child_run(arena, argv, OUTLINE_TIMEOUT_S, watch, &ran, error))
    return NULL;
  const char *said = last_line(arena, ran.output, "Python did not end");
  if (ran.status == 0) return json_parse(arena, said, strlen(said), path, error);
  error_set(error, ERROR_BAD_INPUT, "cannot read the kernels of %s: %s", path, said);
  return HINT_NULL(error,
                   "mend the file, or point KWB_PYTHON at a Python that has what it imports");
}

static bool find_compiler(Arena *arena, const LanguageTraits *language, Compiler *compiler,
                          Error *error) {
  const char *python = python_find(arena);
  const char *adapters = adapters_folder(arena);
  const char *version = ask_version(arena, python, adapters, language, error);
  if (!version) return false;
  const char *const argv[] = {python, "-B", adapters, language->name, NULL};
  const Digest digest = hash_adapters(arena, adapters);
  *compiler = (Compiler){
      .argv = arena_copy(arena, argv, sizeof argv),
      .identity = str_format(arena, "%s %s", version, digest.hex),
      .headers = adapters,
      .version = version,
  };
  return true;
}

// JSON does not tell 2.0 from 2, nor a dtype from another word.
static void write_constants(Constants constants, Json *object) {
  Arena *arena = json_arena(object);
  EACH (constant, constants) {
    Dtype dtype;
    const char *kind = constant->value.kind == VALUE_FLOAT ? "float" : "plain";
    if (constant_names_dtype(constant, &dtype)) kind = "dtype";
    json_set(json_set_object(object, constant->name), kind, value_to_json(arena, constant->value));
  }
}

static void write_job(const Unit *unit, Packet *job) {
  const SourceFile *file = &unit->sources.items[0];
  json_set_string(job->head, "path", file->path);
  json_set_string(job->head, "source", file->written);
  json_set_string(job->head, "arch", unit->arch);
  json_set_string(job->head, "kernel", unit->kernels.items[0]);
  json_set(job->head, "interface", json_clone(json_arena(job->head), unit->interface));
  write_constants(unit->constants, json_set_object(job->head, "constants"));
  write_constants(unit->options, json_set_object(job->head, "options"));
}

const CompilerOps PYTHON_OPS = {find_compiler, write_job};
