#include "jit/ptxas.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"

enum { MAX_CUBIN_BYTES = 256 << 20, PTXAS_TIMEOUT_S = 3600 };

// The files lie in memory, so a helper that is killed leaves none behind.
bool ptxas_run(Arena *arena, const char *ptxas, Strings flags, Image *image, const char **log,
               Error *error) {
  AUTO_CLOSE const int ptx = memfd_create("ptx", MFD_CLOEXEC);
  AUTO_CLOSE const int cubin = memfd_create("cubin", MFD_CLOEXEC);
  const char *input = str_format(arena, "/proc/%d/fd/%d", getpid(), ptx);
  const char *output = str_format(arena, "/proc/%d/fd/%d", getpid(), cubin);
  Strings argv = {0};
  LIST_PUSH(arena, argv, ptxas);
  EACH (flag, flags) LIST_PUSH(arena, argv, *flag);
  const char *const rest[] = {"-v", "-lineinfo", "-o", output, input, NULL};
  for (size_t i = 0; i < COUNT_OF(rest); i++) LIST_PUSH(arena, argv, rest[i]);

  if (write(ptx, image->ptx.data, image->ptx.size) != (ssize_t)image->ptx.size)
    return FAIL_ERRNO(error, "write", "the PTX");
  ProgramResult ran;
  if (!child_run(arena, argv.items, PTXAS_TIMEOUT_S, NULL, &ran, error)) return false;
  image->compiled = ran.status == 0;
  *log = ran.output;
  return file_read(arena, output, MAX_CUBIN_BYTES, &image->cubin, error);
}
