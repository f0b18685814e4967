// cuBLASLt as the baseline of a matrix product. It is column-major, so for a row-major d it
// computes d^T = b a^T.
#include "judge/baseline.h"

#include "base/install.h"
#include "judge/cublaslt.h"

enum { MOST_VARIANTS = 8, WORKSPACE_BYTES = 32 << 20 };
enum {
  TENSOR_A,
  TENSOR_B,
  TENSOR_D,
  TENSOR_C,
  TENSOR_BIAS,
  TENSOR_A_SCALE,
  TENSOR_B_SCALE,
  TENSOR_COUNT
};
enum { MATRIX_COUNT = TENSOR_D + 1, ABSENT = -1 };

struct Baseline {
  Arena *arena;
  Executor *executor;
  CublasLt lt;
  void *handle, *desc, *preference, *layouts[MATRIX_COUNT];
  int tensors[TENSOR_COUNT];  // positions in the problem
  int left, right;            // which of a and b the library takes as its first and second factor
  float alpha, beta;
  Memory workspace;
  LtChoice choices[MOST_VARIANTS];
  int choice_count;
};

typedef struct {
  const Baseline *baseline;
  int variant;
  const uint64_t *addresses;
} Product;

static bool load_library(CublasLt *lt, Error *error) {
#define SYMBOL(name) FUNCTION_SYMBOL(CublasLt, name)
  // clang-format off
  static const Symbol SYMBOLS[] = {
      SYMBOL(cublasLtCreate) SYMBOL(cublasLtDestroy) SYMBOL(cublasLtGetStatusString)
      SYMBOL(cublasLtMatmulDescCreate) SYMBOL(cublasLtMatmulDescDestroy)
      SYMBOL(cublasLtMatmulDescSetAttribute) SYMBOL(cublasLtMatrixLayoutCreate)
      SYMBOL(cublasLtMatrixLayoutDestroy) SYMBOL(cublasLtMatmulPreferenceCreate)
      SYMBOL(cublasLtMatmulPreferenceDestroy) SYMBOL(cublasLtMatmulPreferenceSetAttribute)
      SYMBOL(cublasLtMatmulAlgoGetHeuristic) SYMBOL(cublasLtMatmul)
      SYMBOL(cublasLtMatrixLayoutSetAttribute)
  };
  // clang-format on
  void *library = toolkit_open_library("libcublasLt");
  if (library && !library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), lt)) return true;
  error_set(error, ERROR_MISSING, "cuBLASLt is not installed");
  return HINT(error,
              "install the CUDA toolkit, or for CUDA 13 `pip install 'nvidia-cublas==13.*'`");
}

static bool check(const Baseline *baseline, int status, Error *error) {
  return !status ||
         FAIL(error, ERROR_MISSING, "cuBLASLt: %s", baseline->lt.cublasLtGetStatusString(status));
}

static int type_of(Dtype dtype) {
  switch (dtype) {
    case DTYPE_BF16: return LT_TYPE_BF16;
    case DTYPE_F16: return LT_TYPE_F16;
    case DTYPE_F32: return LT_TYPE_F32;
    case DTYPE_E4M3: return LT_TYPE_E4M3;
    case DTYPE_E5M2: return LT_TYPE_E5M2;
    default: return -1;
  }
}

static bool is_set(const Json *params, const char *name, const char *value) {
  return str_equal(json_get_text(params, name), value);
}

static bool find_tensors(Baseline *baseline, const Problem *problem, Error *error) {
  static const char *const NAMES[] = {"a", "b", "d", "c", "bias", "a_scale", "b_scale", NULL};
  int *tensors = baseline->tensors;
  for (int role = 0; role < TENSOR_COUNT; role++) tensors[role] = ABSENT;
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    if (!buffer->present) continue;
    const int role = strings_find(strings_of(NAMES), buffer->name);
    if (role < 0 || type_of(buffer->dtype) < 0 ||
        (role < MATRIX_COUNT && (buffer->rank != 2 || buffer->strides[1] != 1))) {
      return FAIL(error, ERROR_MISSING, "the cuBLASLt baseline cannot take the tensor `%s`",
                  buffer->name);
    }
    tensors[role] = i;
  }
  return (tensors[TENSOR_A] != ABSENT && tensors[TENSOR_B] != ABSENT &&
          tensors[TENSOR_D] != ABSENT) ||
         FAIL(error, ERROR_MISSING, "the cuBLASLt baseline needs tensors named a, b and d");
}

// The matrices of a batch lie one after another, so a tensor has the rows of them all.
static int describe_matrix(const CublasLt *lt, const Buffer *buffer, int32_t batch, void **layout) {
  const int64_t rows = buffer->shape[0] / batch;
  const int64_t stride = rows * buffer->strides[0];
  int status =
      lt->cublasLtMatrixLayoutCreate(layout, type_of(buffer->dtype), (uint64_t)buffer->shape[1],
                                     (uint64_t)rows, buffer->strides[0]);
  if (status || batch == 1) return status;
  status = lt->cublasLtMatrixLayoutSetAttribute(*layout, LT_LAYOUT_BATCH, &batch, sizeof batch);
  if (status) return status;
  return lt->cublasLtMatrixLayoutSetAttribute(*layout, LT_LAYOUT_BATCH_STRIDE, &stride,
                                              sizeof stride);
}

static bool set_option(const Baseline *baseline, int attribute, int32_t value, Error *error) {
  const int status =
      baseline->lt.cublasLtMatmulDescSetAttribute(baseline->desc, attribute, &value, sizeof value);
  return check(baseline, status, error);
}

static bool set_pointers(const Baseline *baseline, const uint64_t *addresses, Error *error) {
  static const int POINTERS[][2] = {{TENSOR_BIAS, LT_DESC_BIAS},
                                    {TENSOR_B_SCALE, LT_DESC_SCALE_A},
                                    {TENSOR_A_SCALE, LT_DESC_SCALE_B}};
  for (size_t i = 0; i < COUNT_OF(POINTERS); i++) {
    const int tensor = baseline->tensors[POINTERS[i][0]];
    if (tensor == ABSENT) continue;
    const int status = baseline->lt.cublasLtMatmulDescSetAttribute(
        baseline->desc, POINTERS[i][1], &addresses[tensor], sizeof *addresses);
    if (!check(baseline, status, error)) return false;
  }
  return true;
}

static bool describe_epilogue(const Baseline *baseline, const Json *params, Error *error) {
  const bool relu = is_set(params, "activation", "relu");
  const bool bias = baseline->tensors[TENSOR_BIAS] != ABSENT;
  if ((json_get(params, "activation") && !relu) || (bias && baseline->left == TENSOR_A))
    return FAIL(error, ERROR_MISSING, "cuBLASLt has no such epilogue");
  const int32_t epilogue = (relu ? LT_EPILOGUE_RELU : 0) | (bias ? LT_EPILOGUE_BIAS : 0);
  return set_option(baseline, LT_DESC_EPILOGUE, epilogue ? epilogue : LT_EPILOGUE_NONE, error);
}

static bool describe_product(Baseline *baseline, const Json *params, const Problem *problem,
                             Error *error) {
  const CublasLt *lt = &baseline->lt;
  baseline->left = is_set(params, "d_layout", "nm") ? TENSOR_A : TENSOR_B;
  baseline->right = baseline->left == TENSOR_A ? TENSOR_B : TENSOR_A;
  baseline->alpha = json_get(params, "alpha") ? (float)json_get_number(params, "alpha") : 1;
  baseline->beta = json_get(params, "beta") ? (float)json_get_number(params, "beta") : 0;
  const int32_t batch = (int32_t)MAX_OF(json_get_int(params, "batch", 1), 1);
  int status = lt->cublasLtMatmulDescCreate(&baseline->desc, LT_COMPUTE_F32, LT_TYPE_F32);
  for (int i = 0; i < MATRIX_COUNT && !status; i++) {
    status = describe_matrix(lt, &problem->tensors[baseline->tensors[i]].buffer, batch,
                             &baseline->layouts[i]);
  }
  const bool k_inner[] = {[TENSOR_A] = !is_set(params, "a_layout", "km"),
                          [TENSOR_B] = !is_set(params, "b_layout", "kn")};
  return check(baseline, status, error) &&
         set_option(baseline, LT_DESC_TRANSPOSE_A, k_inner[baseline->left], error) &&
         set_option(baseline, LT_DESC_TRANSPOSE_B, !k_inner[baseline->right], error) &&
         describe_epilogue(baseline, params, error) &&
         (!is_set(params, "scaling", "block") ||
          (set_option(baseline, LT_DESC_SCALE_MODE_A, LT_SCALE_PER_128X128, error) &&
           set_option(baseline, LT_DESC_SCALE_MODE_B, LT_SCALE_PER_1X128, error)));
}

// Partial sums must stay in f32, as the op demands of every plan.
static bool find_choices(Baseline *baseline, Error *error) {
  const CublasLt *lt = &baseline->lt;
  const uint64_t workspace_bytes = WORKSPACE_BYTES;
  const uint32_t schemes = LT_REDUCE_IN_COMPUTE_TYPE;
  void **layouts = baseline->layouts;
  // The heuristic asks only whether there are scales and a bias, and how they are aligned.
  uint64_t stand_ins[MAX_TENSORS];
  for (int i = 0; i < MAX_TENSORS; i++) stand_ins[i] = baseline->workspace.address;
  if (!set_pointers(baseline, stand_ins, error)) return false;
  int status = lt->cublasLtCreate(&baseline->handle);
  if (!status) status = lt->cublasLtMatmulPreferenceCreate(&baseline->preference);
  if (!status)
    status = lt->cublasLtMatmulPreferenceSetAttribute(baseline->preference, LT_PREFER_MAX_WORKSPACE,
                                                      &workspace_bytes, sizeof workspace_bytes);
  if (!status)
    status = lt->cublasLtMatmulPreferenceSetAttribute(
        baseline->preference, LT_PREFER_REDUCTION_SCHEMES, &schemes, sizeof schemes);
  if (!status) {
    status = lt->cublasLtMatmulAlgoGetHeuristic(
        baseline->handle, baseline->desc, layouts[baseline->left], layouts[baseline->right],
        layouts[TENSOR_D], layouts[TENSOR_D], baseline->preference, MOST_VARIANTS,
        baseline->choices, &baseline->choice_count);
  }
  if (!check(baseline, status, error)) return false;
  return baseline->choice_count > 0 ||
         FAIL(error, ERROR_MISSING, "cuBLASLt has no kernel for this problem");
}

Baseline *baseline_open(const char *name, const Json *params, const Problem *problem,
                        Executor *executor, Error *error) {
  if (!str_equal(name, "cublaslt") || !executor->ops->prepare_native) {
    error_set(error, ERROR_MISSING, "there is no baseline `%s` on this device", name);
    return HINT_NULL(error, "the one baseline is cublaslt, and it needs a GPU");
  }
  Arena *arena = arena_open();
  Baseline *baseline = NEW(arena, Baseline);
  baseline->arena = arena;
  baseline->executor = executor;
  const bool ok = load_library(&baseline->lt, error) && find_tensors(baseline, problem, error) &&
                  describe_product(baseline, params, problem, error) &&
                  (executor->ops->allocate(executor, "workspace", WORKSPACE_BYTES, EDGE_NONE,
                                           &baseline->workspace) ||
                   FAIL(error, ERROR_MISSING, "the device has no room for cuBLASLt's workspace")) &&
                  find_choices(baseline, error);
  if (ok) return baseline;
  baseline_close(baseline);
  return NULL;
}

void baseline_close(Baseline *baseline) {
  if (!baseline) return;
  const CublasLt *lt = &baseline->lt;
  for (int i = 0; i < MATRIX_COUNT; i++) {
    if (baseline->layouts[i]) lt->cublasLtMatrixLayoutDestroy(baseline->layouts[i]);
  }
  if (baseline->preference) lt->cublasLtMatmulPreferenceDestroy(baseline->preference);
  if (baseline->desc) lt->cublasLtMatmulDescDestroy(baseline->desc);
  if (baseline->handle) lt->cublasLtDestroy(baseline->handle);
  baseline->executor->ops->release(baseline->executor, &baseline->workspace);
  arena_close(baseline->arena);
}

int baseline_variants(const Baseline *baseline) {
  return baseline->choice_count;
}

static bool launch_product(void *context, void *stream, Error *error) {
  const Product *product = context;
  const Baseline *baseline = product->baseline;
  void *const *layouts = baseline->layouts;
  void *data[TENSOR_COUNT];
  for (int i = 0; i < TENSOR_COUNT; i++) {
    const int tensor = baseline->tensors[baseline->tensors[i] == ABSENT ? TENSOR_D : i];
    data[i] = (void *)(uintptr_t)product->addresses[tensor];
  }
  if (!set_pointers(baseline, product->addresses, error)) return false;
  const int left = baseline->left;
  const int right = baseline->right;
  const int status = baseline->lt.cublasLtMatmul(
      baseline->handle, baseline->desc, &baseline->alpha, data[left], layouts[left], data[right],
      layouts[right], &baseline->beta, data[TENSOR_C], layouts[TENSOR_D], data[TENSOR_D],
      layouts[TENSOR_D], baseline->choices[product->variant].algorithm,
      (void *)(uintptr_t)baseline->workspace.address, WORKSPACE_BYTES, stream);
  return check(baseline, status, error);
}

Work *baseline_prepare(Baseline *baseline, int variant, const uint64_t *tensors) {
  Product product = {baseline, variant, tensors};
  return baseline->executor->ops->prepare_native(baseline->executor, launch_product, &product);
}
