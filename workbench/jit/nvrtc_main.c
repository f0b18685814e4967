// kwb-nvrtc LIBRARY INCLUDE TOOLKIT: the helper process that compiles CUDA C++. What NVRTC cannot
// compile, it gives to nvcc.
//
// NVRTC's messages echo whatever an #include names, and it cannot list what it read. So this
// program stands in for fopen, which lets it both refuse any file outside the toolkit and the
// libraries, and note the others.
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/install.h"
#include "jit/cache.h"
#include "jit/confine.h"
#include "jit/nvcc.h"
#include "jit/nvrtc_report.h"

// clang-format off
#define NVRTC_FUNCTIONS(X) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcAddNameExpression) X(nvrtcCompileProgram) \
  X(nvrtcGetLoweredName) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetPTXSize) \
  X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetErrorString) X(nvrtcVersion)
// clang-format on

typedef struct {
  NVRTC_FUNCTIONS(FUNCTION_POINTER)
  bool has_cache;  // one of its own, which kwb turns off
} Nvrtc;

// fopen takes no context, so this has to be a global.
static struct {
  const CudaJob *job;  // set only while compiling
  Strings opened;
  Arena *arena;
} confinement;

static bool may_read(const CudaJob *job, const char *real) {
  bool allowed = confine_allows(job->include, real);
  EACH (root, job->roots) allowed |= confine_allows(*root, real);
  return allowed;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
__attribute__((visibility("default"))) FILE *fopen(const char *path, const char *mode) {
  FILE *(*real_fopen)(const char *, const char *);
  *(void **)&real_fopen = dlsym(RTLD_NEXT, "fopen");
  if (!confinement.job) return real_fopen(path, mode);

  char real[PATH_MAX];
  if (mode[0] != 'r' || !realpath(path, real) || !may_read(confinement.job, real)) {
    errno = ENOENT;
    return NULL;
  }
  LIST_PUSH(confinement.arena, confinement.opened, str_copy(confinement.arena, real));
  return real_fopen(real, mode);
}

__attribute__((visibility("default"), alias("fopen"))) FILE *fopen64(const char *path,
                                                                     const char *mode);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static bool load_nvrtc(Arena *arena, const char *path, Nvrtc *nvrtc, Error *error) {
#define SYMBOL(name) FUNCTION_SYMBOL(Nvrtc, name)
  static const Symbol SYMBOLS[] = {NVRTC_FUNCTIONS(SYMBOL)};
  void *library = dlopen(path, RTLD_NOW);
  const char *problem =
      library ? library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), nvrtc) : dlerror();
  if (!library || problem) {
    error_set(error, ERROR_MISSING, "cannot load %s: %s", path, problem);
    return HINT(error, "install the CUDA toolkit again, or point KWB_CUDA at another");
  }
  // NVRTC asks for this by name alone, which fails unless its folder is on the loader's path.
  int major = 0;
  int minor = 0;
  nvrtc->nvrtcVersion(&major, &minor);
  dlopen(str_format(arena, "%s/libnvrtc-builtins.so.%d.%d", path_folder(arena, path), major, minor),
         RTLD_NOW);
  nvrtc->has_cache = major > 12 || minor >= 9;
  return true;
}

static Bytes fetch(Arena *arena, nvrtcProgram program,
                   nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                   nvrtcResult (*get)(nvrtcProgram, char *)) {
  size_t size = 0;
  if (get_size(program, &size) != NVRTC_SUCCESS) size = 0;
  char *data = arena_alloc(arena, size + 1, 1);
  return (Bytes){data, size && get(program, data) == NVRTC_SUCCESS ? size : 0};
}

static Strings add_local_flags(Arena *arena, const Nvrtc *nvrtc, const CudaJob *job,
                               Strings flags) {
  EACH (root, job->roots) LIST_PUSH(arena, flags, str_format(arena, "-I%s", *root));
  LIST_PUSH(arena, flags, "--ptxas-options=-v");
  if (nvrtc->has_cache) LIST_PUSH(arena, flags, "--no-cache");
  LIST_PUSH(arena, flags, str_format(arena, "-I%s", job->include));
  LIST_PUSH(arena, flags, str_format(arena, "-I%s/cccl", job->include));
  return flags;
}

static void collect_output(Arena *arena, const Nvrtc *nvrtc, nvrtcProgram program,
                           const CudaJob *job, CudaOutput *output) {
  Image *image = &output->image;
  image->cubin = fetch(arena, program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN);
  image->ptx = fetch(arena, program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX);
  image->ptx.size = strlen(image->ptx.data);
  EACH (address, job->addresses) {
    const char *symbol = *address;
    nvrtc->nvrtcGetLoweredName(program, *address, &symbol);
    LIST_PUSH(arena, output->symbols, str_copy(arena, symbol));
  }
}

static CudaOutput run_nvrtc(Arena *arena, const Nvrtc *nvrtc, const CudaJob *job, bool standard) {
  const NvrtcRecipe recipe = cuda_job_recipe(arena, job, standard);
  const Strings flags = add_local_flags(arena, nvrtc, job, recipe.flags);

  nvrtcProgram program = NULL;
  nvrtcResult status =
      nvrtc->nvrtcCreateProgram(&program, recipe.main, GENERATED_FILE, (int)recipe.names.count,
                                recipe.texts.items, recipe.names.items);
  EACH (address, job->addresses) {
    if (status == NVRTC_SUCCESS) status = nvrtc->nvrtcAddNameExpression(program, *address);
  }
  confinement.arena = arena;
  confinement.opened = (Strings){0};
  confinement.job = job;
  if (status == NVRTC_SUCCESS)
    status = nvrtc->nvrtcCompileProgram(program, (int)flags.count, flags.items);
  confinement.job = NULL;

  CudaOutput output = {
      .image = {.compiled = status == NVRTC_SUCCESS, .has_standard_headers = standard},
      .compiler = "nvrtc",
      .log = fetch(arena, program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog).data,
      .opened = confinement.opened,
  };
  if (output.image.compiled) collect_output(arena, nvrtc, program, job, &output);
  if (!output.image.compiled && status != NVRTC_ERROR_COMPILATION)
    output.log = str_format(arena, "%s\n%s", nvrtc->nvrtcGetErrorString(status), output.log);
  nvrtc->nvrtcDestroyProgram(&program);
  return output;
}

// Whether another front end might take the source. None mends what ptxas or an assertion refuses.
static bool may_compile_otherwise(const CudaOutput *output) {
  if (output->image.compiled) return false;
  const char *error = strstr(output->log, "error: ");
  return !strstr(output->log, "ptxas ") &&
         !(error && str_starts(error, "error: static assertion failed"));
}

// The first try is bare, because a source may define the standard names in a way of its own.
static CudaOutput run_compilers(Arena *arena, const Nvrtc *nvrtc, const CudaJob *job,
                                Error *no_nvcc) {
  const bool bare = !job->roots.count;
  CudaOutput output = run_nvrtc(arena, nvrtc, job, !bare);
  if (bare && may_compile_otherwise(&output)) output = run_nvrtc(arena, nvrtc, job, true);
  CudaOutput by_nvcc;
  return may_compile_otherwise(&output) && nvcc_compile(arena, job, &by_nvcc, no_nvcc) ? by_nvcc
                                                                                       : output;
}

static void report_output(Arena *arena, const CudaJob *job, CudaOutput *output) {
  Image *image = &output->image;
  const char *source = job->files.items[0].path;
  report_diagnostics(arena, output->log, source, image);
  if (!image->compiled) {
    if (!strstr(json_print(arena, image->diagnostics), "\"severity\":\"error\"")) {
      report_add(image, "error", source, 0,
                 str_format(arena, "%s failed: %.500s", output->compiler, output->log));
    }
    return;
  }
  const char *const *symbol = output->symbols.items;
  EACH (name, job->kernels)
    LIST_PUSH(arena, image->kernels, (Kernel){.name = *name, .symbol = *symbol++});
  ConstantVariables variables = {0};
  EACH (name, job->variables)
    LIST_PUSH(arena, variables, (ConstantVariable){.name = *name, .symbol = *symbol++});
  report_variables(arena, variables, source, image);
  report_resources(arena, output->log, source, image);
  image->toolchain = str_format(arena, "%s %s", output->compiler, image->toolchain);
}

static void compile(const Nvrtc *nvrtc, char **argv, const Packet *request, Packet *reply) {
  Arena *arena = json_arena(request->head);
  CudaJob job = cuda_job_read(request);
  job.include = argv[2];
  job.toolkit = argv[3];
  Error no_nvcc = {0};
  CudaOutput output = run_compilers(arena, nvrtc, &job, &no_nvcc);

  Image *image = &output.image;
  image->diagnostics = json_array(arena);
  snprintf(image->key.hex, sizeof image->key.hex, "%s", json_get_text(request->head, "key"));
  report_output(arena, &job, &output);
  if (no_nvcc.code != ERROR_NONE) {
    report_add(image, "warning", NULL, 0,
               str_format(arena, "host code and the C++ library need nvcc, but %s; %s",
                          no_nvcc.message, no_nvcc.hint));
  }
  json_set(reply->head, "image", image_pack(image, WITH_CUBIN | WITH_PTX, reply));
  Json *headers = json_set_object(reply->head, "headers");
  EACH (path, output.opened) {
    if (!path_is_within(*path, job.include) || str_equal(*path, job.include)) continue;
    const char *name = *path + strlen(job.include) + 1;
    if (!json_get(headers, name)) cache_note_header(headers, job.include, name);
  }
}

int main(int argc, char **argv) {
  // The PTX names files by the current folder; from the root they come out the same everywhere.
  if (argc != 4 || chdir("/") != 0) {
    fputs("kwb-nvrtc is started by kwb\n", stderr);
    return 2;
  }
  const int socket = child_attach();
  confine_preload();
  Arena *lasting = arena_open();
  Nvrtc nvrtc;
  Error error;
  const bool loaded = load_nvrtc(lasting, argv[1], &nvrtc, &error);
  for (bool serving = true; serving;) {
    SCRATCH(arena);
    Packet job;
    Packet reply = packet_open(arena);
    serving = channel_receive(socket, arena, 0, NULL, &job) == RECEIVED;
    if (serving && loaded) compile(&nvrtc, argv, &job, &reply);
    if (!loaded) json_set(reply.head, "error", error_to_json(arena, &error));
    serving = serving && channel_send(socket, &reply);
  }
  _exit(0);
}
