#include "base/dtype.h"

#include <float.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

// clang-format off
static const DtypeTraits TRAITS[DTYPE_COUNT] = {
  //               name    aliases                           CUDA's type           header        bits  e   m  signed inf    nan    largest
  [DTYPE_F64]  = {"f64",  "float64 fp64 double",            "double",             NULL,          64, 11, 52, true,  true,  true,  DBL_MAX},
  [DTYPE_F32]  = {"f32",  "float32 fp32 float",             "float",              NULL,          32, 8,  23, true,  true,  true,  FLT_MAX},
  [DTYPE_F16]  = {"f16",  "float16 fp16 half",              "__half",             "cuda_fp16.h", 16, 5,  10, true,  true,  true,  65504},
  [DTYPE_BF16] = {"bf16", "bfloat16",                       "__nv_bfloat16",      "cuda_bf16.h", 16, 8,  7,  true,  true,  true,  0x1.FEp127},
  [DTYPE_E4M3] = {"e4m3", "float8_e4m3fn fp8_e4m3 f8_e4m3", "__nv_fp8_e4m3",      "cuda_fp8.h",  8,  4,  3,  true,  false, true,  448},
  [DTYPE_E5M2] = {"e5m2", "float8_e5m2 fp8_e5m2 f8_e5m2",   "__nv_fp8_e5m2",      "cuda_fp8.h",  8,  5,  2,  true,  true,  true,  57344},
  [DTYPE_E2M1] = {"e2m1", "float4_e2m1fn fp4 f4",           "__nv_fp4_e2m1",      "cuda_fp4.h",  4,  2,  1,  true,  false, false, 6},
  [DTYPE_E8M0] = {"e8m0", "float8_e8m0fnu ue8m0 f8_e8m0",   "__nv_fp8_e8m0",      "cuda_fp8.h",  8,  8,  0,  false, false, true,  0x1p127},
  [DTYPE_I64]  = {"i64",  "int64 long",                     "long long",          NULL,          64, 0,  0,  true,  false, false, 0x1.FFFFFFFFFFFFFp62},
  [DTYPE_I32]  = {"i32",  "int32 int",                      "int",                NULL,          32, 0,  0,  true,  false, false, INT32_MAX},
  [DTYPE_I16]  = {"i16",  "int16 short",                    "short",              NULL,          16, 0,  0,  true,  false, false, INT16_MAX},
  [DTYPE_I8]   = {"i8",   "int8",                           "signed char",        NULL,          8,  0,  0,  true,  false, false, INT8_MAX},
  [DTYPE_U64]  = {"u64",  "uint64",                         "unsigned long long", NULL,          64, 0,  0,  false, false, false, 0x1.FFFFFFFFFFFFFp63},
  [DTYPE_U32]  = {"u32",  "uint32",                         "unsigned",           NULL,          32, 0,  0,  false, false, false, UINT32_MAX},
  [DTYPE_U16]  = {"u16",  "uint16",                         "unsigned short",     NULL,          16, 0,  0,  false, false, false, UINT16_MAX},
  [DTYPE_U8]   = {"u8",   "uint8",                          "unsigned char",      NULL,          8,  0,  0,  false, false, false, UINT8_MAX},
  [DTYPE_I4]   = {"i4",   "int4",                           "signed char",        NULL,          4,  0,  0,  true,  false, false, 7},
  [DTYPE_U4]   = {"u4",   "uint4",                          "unsigned char",      NULL,          4,  0,  0,  false, false, false, 15},
};
// clang-format on

const DtypeTraits *dtype_traits(Dtype dtype) {
  return &TRAITS[dtype];
}

const char *dtype_name(Dtype dtype) {
  return TRAITS[dtype].name;
}

bool dtype_is_float(Dtype dtype) {
  return TRAITS[dtype].exponent_bits > 0;
}

Strings dtype_names(Arena *arena) {
  Strings names = {0};
  for (int i = 0; i < DTYPE_COUNT; i++) LIST_PUSH(arena, names, TRAITS[i].name);
  return names;
}

bool dtype_find(const char *name, Dtype *dtype) {
  for (int i = 0; i < DTYPE_COUNT; i++) {
    if (!str_equal(name, TRAITS[i].name)) continue;
    *dtype = (Dtype)i;
    return true;
  }
  return false;
}

static bool is_among(const char *word, const char *words) {
  while (*words) {
    const size_t length = strcspn(words, " ");
    if (length == strlen(word) && strncasecmp(word, words, length) == 0) return true;
    words += length + (words[length] == ' ');
  }
  return false;
}

bool dtype_parse(const char *text, Dtype *dtype) {
  if (!text) return false;
  if (dtype_find(text, dtype)) return true;  // by far the most usual, and much quicker
  if (strncasecmp(text, "torch.", strlen("torch.")) == 0) text += strlen("torch.");
  for (int i = 0; i < DTYPE_COUNT; i++) {
    if (!is_among(text, TRAITS[i].name) && !is_among(text, TRAITS[i].aliases)) continue;
    *dtype = (Dtype)i;
    return true;
  }
  return false;
}
