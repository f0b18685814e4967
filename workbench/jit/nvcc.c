// nvcc hands its arguments to a shell, so none holds text from a plan or the path of a library.
// Those reach it as files and links in a scratch folder.
#include "jit/nvcc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "jit/confine.h"
#include "jit/nvrtc_report.h"
#include "jit/ptxas.h"

#define ADDRESS_SYMBOL "kwb_address_"
#define MACROS_FILE "kwb-macros.h"
#define PTX_FILE "kwb-generated.ptx"
#define OPENED_FILE "kwb-opened.txt"

enum { MAX_OUTPUT_BYTES = 256 << 20, NVCC_TIMEOUT_S = 3600, PROBE_TIMEOUT_S = 30 };

// With these a build could differ, and its cache key would not.
static const char *const UNWANTED_VARIABLES[] = {
    "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",  "CUDAFE_FLAGS", "INCLUDES",
    "SYSTEM_INCLUDES",    "CPLUS_INCLUDE_PATH", "CPATH",
};

typedef struct {
  Arena *arena;
  const CudaJob *job;
  const char *host_compiler;
  Strings readable;
  const char *folder;
} Nvcc;

// gcc lists the folders of its own headers between these two lines.
static bool find_host_compiler(Nvcc *nvcc, Error *error) {
  Arena *arena = nvcc->arena;
  const char *chosen = getenv("NVCC_CCBIN");
  if (!chosen || !*chosen) chosen = "g++";
  if (folder_exists(chosen) && strchr(chosen, '/')) chosen = path_join(arena, chosen, "g++");
  nvcc->host_compiler = strchr(chosen, '/') ? chosen : path_find_program(arena, chosen);
  const char *const argv[] = {nvcc->host_compiler, "-E", "-v", "-xc++", "/dev/null", NULL};
  ProgramResult ran = {.output = ""};
  if (nvcc->host_compiler) child_run(arena, argv, PROBE_TIMEOUT_S, NULL, &ran, error);
  const char *start = strstr(ran.output, "#include <...> search starts here:");
  const char *end = start ? strstr(start, "End of search list.") : NULL;
  if (!end) {
    error_set(error, ERROR_MISSING, "there is no %s that runs", chosen);
    return HINT(error, "install g++, or point NVCC_CCBIN at one");
  }
  const Strings lines = str_split(arena, arena_copy(arena, start, (size_t)(end - start)), '\n');
  EACH (line, lines) {
    const char *real = **line == ' ' ? path_real(arena, *line + 1) : NULL;
    if (real) LIST_PUSH(arena, nvcc->readable, real);
  }
  return true;
}

// A helper can be killed at any moment. So a process outside its group removes the folder, once
// the descriptor that this returns is closed.
static int remove_when_closed(const char *folder) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return -1;
  const pid_t janitor = fork();
  if (janitor == 0) {
    setsid();
    dup2(ends[0], STDIN_FILENO);
    for (int file = STDOUT_FILENO; file <= ends[1]; file++) close(file);
    char nothing;
    while (read(STDIN_FILENO, &nothing, 1) > 0) {
    }
    folder_remove(folder);
    _exit(0);
  }
  close(ends[0]);
  return ends[1];
}

static bool put_file(const Nvcc *nvcc, const char *name, const char *text, Error *error) {
  return file_write_cached(path_join(nvcc->arena, nvcc->folder, name), text, strlen(text), error);
}

// nvcc cannot be asked for a symbol's name, but the PTX shows it as a pointer's initial value.
static bool put_sources(const Nvcc *nvcc, Error *error) {
  Arena *arena = nvcc->arena;
  const CudaJob *job = nvcc->job;
  Text source = text_open(arena);
  text_printf(&source, "%s%s", job->implied, job->main);
  for (size_t i = 0; i < job->addresses.count; i++) {
    text_printf(&source, "extern \"C\" { __device__ auto *" ADDRESS_SYMBOL "%zu = %s; }\n", i,
                job->addresses.items[i]);
  }
  Text macros = text_open(arena);
  EACH (macro, job->early_macros) {
    const int length = (int)strcspn(*macro, "=");
    text_printf(&macros, "#define %.*s %s\n", length, *macro, *macro + length + 1);
  }
  bool ok = put_file(nvcc, GENERATED_FILE, source.data, error) &&
            put_file(nvcc, MACROS_FILE, macros.data, error) &&
            put_file(nvcc, OPENED_FILE, "", error);
  EACH (file, job->files) ok = ok && put_file(nvcc, file->path, file->text, error);
  return ok;
}

static bool add_libraries(Nvcc *nvcc, Strings *argv, Error *error) {
  Arena *arena = nvcc->arena;
  if (!folder_make("include", error)) return false;
  for (size_t i = 0; i < nvcc->job->roots.count; i++) {
    const char *root = nvcc->job->roots.items[i];
    const char *link = str_format(arena, "include/%zu", i);
    if (symlink(root, link) != 0) return FAIL_ERRNO(error, "link to", root);
    LIST_PUSH(arena, *argv, str_format(arena, "-I%s", link));
    LIST_PUSH(arena, nvcc->readable, root);
  }
  return true;
}

static bool run_confined(const Nvcc *nvcc, Strings argv, ProgramResult *ran, Error *error) {
  Arena *arena = nvcc->arena;
  Strings command = {0};
  LIST_PUSH(arena, command, "/usr/bin/env");
  LIST_PUSH(arena, command, "TMPDIR=.");
  LIST_PUSH(arena, command, str_format(arena, CONFINE_LOG "=%s/" OPENED_FILE, nvcc->folder));
  LIST_PUSH(arena, command,
            str_format(arena, CONFINE_ROOTS "=%s", str_join(arena, nvcc->readable, "\n")));
  EACH (word, argv) LIST_PUSH(arena, command, *word);
  LIST_PUSH(arena, command, NULL);
  return child_run(arena, command.items, NVCC_TIMEOUT_S, NULL, ran, error);
}

// Files get the names that they have under NVRTC.
static const char *without_folder(const Nvcc *nvcc, const char *text, const char *start) {
  Arena *arena = nvcc->arena;
  text = str_replace(arena, text, str_format(arena, "%s/./", nvcc->folder), start);
  return str_replace(arena, text, str_format(arena, "%s/", nvcc->folder), start);
}

// gcc's "a.cu:3:10: fatal error: ..." becomes "a.cu(3): fatal error: ...".
static const char *restate_log(const Nvcc *nvcc, const char *log) {
  Arena *arena = nvcc->arena;
  const Strings lines = str_split(arena, without_folder(nvcc, log, ""), '\n');
  EACH (line, lines) {
    if (str_starts(*line, "./")) *line += strlen("./");
    const char *colon = **line == ' ' ? NULL : strchr(*line, ':');
    const size_t place = colon ? strspn(colon, ":0123456789") : 0;
    if (place < strlen(":1:") || !str_starts(colon + place - 1, ": ")) continue;
    *line = str_format(arena, "%.*s(%ld):%s", (int)(colon - *line), *line,
                       strtol(colon + 1, NULL, 10), colon + place);
  }
  return str_format(arena, "%s\n", str_join(arena, lines, "\n"));
}

// Reads "kwb_address_0 = name;" or "... = generic(name);", and takes those lines out of the PTX.
static void take_symbols(Arena *arena, char *ptx, size_t count, Strings *symbols) {
  for (size_t i = 0; i < count; i++) {
    const char *mark = str_format(arena, " " ADDRESS_SYMBOL "%zu = ", i);
    char *start = strstr(ptx, mark);
    if (!start) return;
    const char *name = start + strlen(mark);
    if (str_starts(name, "generic(")) name += strlen("generic(");
    LIST_PUSH(arena, *symbols, arena_copy(arena, name, strcspn(name, ");")));
    while (start > ptx && start[-1] != '\n') start--;
    memset(start, ' ', strcspn(start, "\n"));
  }
}

// The file's other kernels are left out, so they cost no time and cannot fail.
static bool assemble(const Nvcc *nvcc, CudaOutput *output, Error *error) {
  Arena *arena = nvcc->arena;
  const CudaJob *job = nvcc->job;
  Bytes written;
  if (!file_read(arena, PTX_FILE, MAX_OUTPUT_BYTES, &written, error)) return false;
  char *ptx = str_copy(arena, without_folder(nvcc, written.data, "/"));
  take_symbols(arena, ptx, job->addresses.count, &output->symbols);
  if (output->symbols.count < job->addresses.count) {
    output->log = str_format(arena, "%serror: the PTX lacks `%s`\n", output->log,
                             job->addresses.items[output->symbols.count]);
    return true;
  }
  output->image.ptx = (Bytes){ptx, strlen(ptx)};
  Strings flags = {0};
  EACH (flag, job->flags) {
    if (str_starts(*flag, "-arch") || str_starts(*flag, "--maxrregcount"))
      LIST_PUSH(arena, flags, *flag);
  }
  for (size_t i = 0; i < job->kernels.count; i++)
    LIST_PUSH(arena, flags, str_format(arena, "--entry=%s", output->symbols.items[i]));
  const char *log = NULL;
  if (!ptxas_run(arena, path_join(arena, job->toolkit, "bin/ptxas"), flags, &output->image, &log,
                 error))
    return false;
  output->log = str_format(arena, "%s%s", output->log, log);
  return true;
}

static bool compile_in_folder(Nvcc *nvcc, const char *program, CudaOutput *output, Error *error) {
  Arena *arena = nvcc->arena;
  const char *const fixed[] = {
      program,
      "-ccbin",
      nvcc->host_compiler,
      "-ptx",
      GENERATED_FILE,
      "-I.",
      "--expt-relaxed-constexpr",
      "--extended-lambda",
      "-o",
      PTX_FILE,
      ("-Xcompiler=-imacros," MACROS_FILE),
  };
  Strings argv = {0};
  for (size_t i = 0; i < COUNT_OF(fixed); i++) LIST_PUSH(arena, argv, fixed[i]);
  EACH (flag, nvcc->job->flags) LIST_PUSH(arena, argv, *flag);
  LIST_PUSH(arena, nvcc->readable, nvcc->folder);
  LIST_PUSH(arena, nvcc->readable, nvcc->job->include);
  ProgramResult ran;
  Bytes opened;
  if (!put_sources(nvcc, error) || !add_libraries(nvcc, &argv, error) ||
      !run_confined(nvcc, argv, &ran, error) ||
      !file_read(arena, OPENED_FILE, MAX_OUTPUT_BYTES, &opened, error))
    return false;

  *output = (CudaOutput){.compiler = "nvcc",
                         .log = restate_log(nvcc, ran.output),
                         .opened = str_split(arena, opened.data, '\n')};
  // A preprocessor that was not confined may have read anything, so none of its words get out.
  if (!strings_contain(output->opened, path_join(arena, nvcc->folder, GENERATED_FILE))) {
    error_set(error, ERROR_MISSING,
              "nvcc did not start a preprocessor whose includes kwb can confine");
    return HINT(error, "point NVCC_CCBIN at a dynamically linked g++ that nvcc supports");
  }
  return ran.status != 0 || assemble(nvcc, output, error);
}

bool nvcc_compile(Arena *arena, const CudaJob *job, CudaOutput *output, Error *error) {
  const char *program = path_join(arena, job->toolkit, "bin/nvcc");
  if (!file_exists(program)) {
    error_set(error, ERROR_MISSING, "there is no %s", program);
    return HINT(error, "`pip install 'nvidia-cuda-nvcc==13.*'`, or point KWB_CUDA at a toolkit");
  }
  for (size_t i = 0; i < COUNT_OF(UNWANTED_VARIABLES); i++) unsetenv(UNWANTED_VARIABLES[i]);
  setenv("LC_ALL", "C", true);
  Nvcc nvcc = {.arena = arena, .job = job};
  if (!find_host_compiler(&nvcc, error)) return false;
  nvcc.folder = scratch_make(arena, error);
  if (!nvcc.folder) return false;

  const int janitor = remove_when_closed(nvcc.folder);
  const bool ok = (chdir(nvcc.folder) == 0 || FAIL_ERRNO(error, "enter", nvcc.folder)) &&
                  compile_in_folder(&nvcc, program, output, error);
  const bool is_back = chdir("/") == 0 || FAIL_ERRNO(error, "enter", "/");
  if (janitor >= 0) close(janitor);
  wait(NULL);
  return ok && is_back;
}
