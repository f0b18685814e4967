// What the JIT needs to know of a kernel language.
//
// A language's compiler is a helper process. It answers each job with a packet whose head holds
// `error`, or `image` as image_pack writes it and `headers`, the outside files that it read.
#pragma once

#include "base/packet.h"
#include "program/program.h"

typedef struct {
  const char *const *argv;  // of the helper
  const char *identity;     // changes whenever the compiler does; holds no path
  const char *headers;      // the folder that the names in `headers` are relative to
  const char *version;      // such as "triton 3.6.0"; NULL for NVRTC, which kwb cannot do without
  const Error *absence;     // if it is not here, and known only by its images in the cache
} Compiler;

typedef struct Language {
  const char *name;
  bool (*find_compiler)(Arena *arena, const struct Language *language, Compiler *compiler,
                        Error *error);
  void (*write_job)(const Unit *unit, Packet *job);
  const char *packages;  // as pip takes them
} Language;

extern const Language CUDA_LANGUAGE, PTX_LANGUAGE, TRITON_LANGUAGE, CUTILE_LANGUAGE, CUTE_LANGUAGE;

// Whether a constant is a dtype, rather than a word that happens to spell one.
bool constant_names_dtype(const Constant *constant, Dtype *dtype);
