// The element types of tensors.
#pragma once

#include "base/text.h"

typedef enum {
  DTYPE_F64,
  DTYPE_F32,
  DTYPE_F16,
  DTYPE_BF16,
  DTYPE_E4M3,
  DTYPE_E5M2,
  DTYPE_E2M1,
  DTYPE_E8M0,
  DTYPE_I64,
  DTYPE_I32,
  DTYPE_I16,
  DTYPE_I8,
  DTYPE_U64,
  DTYPE_U32,
  DTYPE_U16,
  DTYPE_U8,
  DTYPE_I4,
  DTYPE_U4,
  DTYPE_COUNT
} Dtype;

typedef struct {
  const char *name;
  const char *aliases;    // separated by spaces
  const char *cuda_type;  // what `cfg::` calls it
  const char *cuda_header;
  int bits;
  int exponent_bits;  // 0 for integers
  int mantissa_bits;
  bool is_signed;
  bool has_infinity;
  bool has_nan;
  double largest;
} DtypeTraits;

const DtypeTraits *dtype_traits(Dtype dtype);
const char *dtype_name(Dtype dtype);
bool dtype_is_float(Dtype dtype);
Strings dtype_names(Arena *arena);

// Only the clean name, such as "bf16".
bool dtype_find(const char *name, Dtype *dtype);

// Also "BF16", "bfloat16" and "torch.bfloat16".
bool dtype_parse(const char *text, Dtype *dtype);
