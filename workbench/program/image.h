// An image: a compiled unit, with what the compiler said about it.
#pragma once

#include "base/hash.h"
#include "base/packet.h"
#include "base/shape.h"
#include "program/launch.h"

// In bytes. Every kernel may count on it.
enum { LEAST_TENSOR_ALIGNMENT = 16 };

// The numbers are those of jit/reflect.cuh.
typedef enum {
  PARAMETER_BYTES,  // a struct, or a type that the language does not reveal
  PARAMETER_POINTER,
  PARAMETER_BOOL,
  PARAMETER_SCALAR,
} ParameterKind;

typedef struct {
  ParameterKind kind;
  Dtype dtype;  // of a scalar, or of what a pointer points at; DTYPE_COUNT if it is none of ours
  int size;
  int alignment;
} Parameter;

// A __constant__ variable that the plan fills.
typedef struct {
  const char *name;    // as the plan gives it
  const char *symbol;  // in the binary
  int64_t bytes;
} ConstantVariable;

typedef LIST(ConstantVariable) ConstantVariables;

typedef struct {
  const char *name;    // as the plan gives it
  const char *symbol;  // in the binary
  int64_t registers;
  int64_t smem_bytes;  // static
  int64_t stack_bytes;
  int64_t spill_bytes;
  int64_t max_threads;  // by its launch bounds; 0 if it has none
  int64_t cluster[3];   // fixed in the source; zeros if not
  LIST(Parameter) parameters;
  ConstantVariables variables;  // of its whole unit
  int64_t threads;  // if the driver gives it a block of its own, whatever the launch says; else 0
  const Json
      *needs;  // what its compiler decided: {"threads", "smem_bytes", "maps", "folded"}; or NULL
} Kernel;

typedef struct {
  const char *name;  // such as "ttgir"
  Bytes text;
} Intermediate;

typedef struct {
  Digest key;  // covers the unit and the toolchain
  bool compiled;
  bool timed_out;
  bool cached;
  bool has_standard_headers;  // NVRTC needed them, as jit/cuda_job.h says
  const char *toolchain;      // such as "nvrtc 13.0.88"
  Json *diagnostics;          // [{severity, file, line, message}]
  LIST(Kernel) kernels;       // in the order of the unit's
  Strings globals;            // the module's variables in global memory
  Bytes cubin;
  Bytes ptx;           // empty if the language has none
  unsigned alignment;  // that its kernels need of a tensor, in bytes; known only with the PTX
  LIST(Intermediate) intermediates;
} Image;

extern const Member DIAGNOSTIC_SHAPE[];
// `file` may be NULL, and `line` 0.
Json *diagnostic_make(Arena *arena, const char *severity, const char *file, long line,
                      const char *message);
const char *diagnostic_text(Arena *arena, const Json *diagnostic);  // "file:line: message"

typedef enum { WITH_CUBIN = 1, WITH_PTX = 2 } ImageParts;

// The image as JSON, with the chosen parts attached to `packet`.
Json *image_pack(const Image *image, unsigned parts, Packet *packet);
Image *image_unpack(Arena *arena, const Json *json, const Packet *packet);

// A launch with the images that its stages name: all that an executor needs.
typedef struct {
  Launch launch;
  const Image *images[MAX_UNITS];  // NULL for a unit that is not needed
} Routine;

unsigned routine_alignment(const Routine *routine);  // the most that one of its images needs
const Kernel *routine_kernel(const Routine *routine, const Stage *stage);
Json *routine_pack(const Routine *routine, unsigned parts, Packet *packet);  // null for NULL
Routine *routine_unpack(Arena *arena, const Json *json, const Packet *packet);
