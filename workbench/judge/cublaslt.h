// The part of cuBLASLt's interface that the baseline uses. Its own header comes only with the
// 400 MB library, which kwb does not need in order to build.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  LT_TYPE_F32 = 0,
  LT_TYPE_F16 = 2,
  LT_TYPE_BF16 = 14,
  LT_TYPE_E4M3 = 28,
  LT_TYPE_E5M2 = 29,
  LT_COMPUTE_F32 = 68,
  LT_DESC_TRANSPOSE_A = 3,
  LT_DESC_TRANSPOSE_B = 4,
  LT_DESC_EPILOGUE = 7,
  LT_DESC_BIAS = 8,
  LT_DESC_SCALE_A = 17,
  LT_DESC_SCALE_B = 18,
  LT_DESC_SCALE_MODE_A = 31,
  LT_DESC_SCALE_MODE_B = 32,
  LT_EPILOGUE_NONE = 1,
  LT_EPILOGUE_RELU = 2,
  LT_EPILOGUE_BIAS = 4,
  LT_SCALE_PER_1X128 = 4,
  LT_SCALE_PER_128X128 = 5,
  LT_LAYOUT_BATCH = 5,
  LT_LAYOUT_BATCH_STRIDE = 6,
  LT_PREFER_MAX_WORKSPACE = 1,
  LT_PREFER_REDUCTION_SCHEMES = 3,
  LT_REDUCE_IN_COMPUTE_TYPE = 2,
};

typedef struct {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
} LtChoice;

// Each returns 0 for success.
typedef struct {
  int (*cublasLtCreate)(void **handle);
  int (*cublasLtDestroy)(void *handle);
  const char *(*cublasLtGetStatusString)(int status);
  int (*cublasLtMatmulDescCreate)(void **desc, int compute, int scale_type);
  int (*cublasLtMatmulDescDestroy)(void *desc);
  int (*cublasLtMatmulDescSetAttribute)(void *desc, int attribute, const void *value, size_t size);
  int (*cublasLtMatrixLayoutCreate)(void **layout, int type, uint64_t rows, uint64_t columns,
                                    int64_t leading);
  int (*cublasLtMatrixLayoutDestroy)(void *layout);
  int (*cublasLtMatrixLayoutSetAttribute)(void *layout, int attribute, const void *value,
                                          size_t size);
  int (*cublasLtMatmulPreferenceCreate)(void **preference);
  int (*cublasLtMatmulPreferenceDestroy)(void *preference);
  int (*cublasLtMatmulPreferenceSetAttribute)(void *preference, int attribute, const void *value,
                                              size_t size);
  int (*cublasLtMatmulAlgoGetHeuristic)(void *handle, void *desc, void *a, void *b, void *c,
                                        void *d, void *preference, int wanted, LtChoice *choices,
                                        int *found);
  int (*cublasLtMatmul)(void *handle, void *desc, const void *alpha, const void *a, void *a_layout,
                        const void *b, void *b_layout, const void *beta, const void *c,
                        void *c_layout, void *d, void *d_layout, const void *algorithm,
                        void *workspace, size_t workspace_bytes, void *stream);
} CublasLt;
