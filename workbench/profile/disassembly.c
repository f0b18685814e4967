#include "profile/disassembly.h"

#include <unistd.h>

#include "base/child.h"
#include "base/install.h"
#include "base/random.h"

enum { TIMEOUT_S = 60 };

const char *disassembly_of(const Study *study, const Image *image, bool with_lines, Error *error) {
  Arena *arena = study->arena;
  const char *program = toolkit_find_program(arena, "nvdisasm");
  if (!program) {
    error_set(error, ERROR_MISSING, "SASS needs nvdisasm, which is not installed");
    return HINT_NULL(error, "install the CUDA toolkit, or `pip install nvidia-cuda-nvdisasm`");
  }
  const char *path = workspace_state(arena, &study->workspace,
                                     str_format(arena, "cache/%s.cubin", random_id(arena)));
  const char *const argv[] = {program, "--print-code", path,
                              with_lines ? "--print-line-info-inline" : NULL, NULL};
  ProgramResult ran;
  const bool ok = file_write_cached(path, image->cubin.data, image->cubin.size, error) &&
                  child_run(arena, argv, TIMEOUT_S, study->watch, &ran, error);
  unlink(path);
  if (!ok) return NULL;
  if (ran.status == 0) return ran.output;
  error_set(error, ERROR_MISSING, "nvdisasm failed: %.500s", ran.output);
  return NULL;
}
