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
} Compiler;

typedef struct {
  const char *name;
  bool (*find_compiler)(Arena *arena, Compiler *compiler, Error *error);
  void (*write_job)(const Unit *unit, Packet *job);
} Language;

extern const Language CUDA_LANGUAGE;
