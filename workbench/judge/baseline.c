// cuBLASLt as the baseline of a matrix product. It is column-major, so it computes d^T = b a^T.
#include "judge/baseline.h"

#include "base/install.h"
#include "judge/cublaslt.h"

enum { MOST_VARIANTS = 8, WORKSPACE_BYTES = 32 << 20 };
enum { TENSOR_A, TENSOR_B, TENSOR_D, TENSOR_COUNT };

struct Baseline {
  Arena *arena;
  Executor *executor;
  CublasLt lt;
  void *handle, *desc, *preference, *layouts[TENSOR_COUNT];
  int tensors[TENSOR_COUNT];  // positions in the problem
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
  };
  // clang-format on
  void *library = toolkit_open_library("libcublasLt.so.13");
  if (library && !library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), lt)) return true;
  error_set(error, ERROR_MISSING, "cuBLASLt (libcublasLt.so.13) is not installed");
  return HINT(error, "install the CUDA toolkit, or `pip install 'nvidia-cublas==13.*'`");
}

static bool check(const Baseline *baseline, int status, Error *error) {
  return !status ||
         FAIL(error, ERROR_MISSING, "cuBLASLt: %s", baseline->lt.cublasLtGetStatusString(status));
}

static int type_of(Dtype dtype) {
  if (dtype == DTYPE_BF16) return LT_TYPE_BF16;
  if (dtype == DTYPE_F16) return LT_TYPE_F16;
  return dtype == DTYPE_F32 ? LT_TYPE_F32 : -1;
}

static bool describe_matrices(Baseline *baseline, const Problem *problem, Error *error) {
  static const char *const NAMES[] = {"a", "b", "d", NULL};
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    if (!buffer->present) continue;
    const int role = strings_find(strings_of(NAMES), buffer->name);
    if (role < 0 || buffer->rank != 2 || buffer->strides[1] != 1 || type_of(buffer->dtype) < 0) {
      return FAIL(error, ERROR_MISSING, "the cuBLASLt baseline cannot take the tensor `%s`",
                  buffer->name);
    }
    baseline->tensors[role] = i;
    const int status = baseline->lt.cublasLtMatrixLayoutCreate(
        &baseline->layouts[role], type_of(buffer->dtype), (uint64_t)buffer->shape[1],
        (uint64_t)buffer->shape[0], buffer->strides[0]);
    if (!check(baseline, status, error)) return false;
  }
  const bool complete =
      baseline->layouts[TENSOR_A] && baseline->layouts[TENSOR_B] && baseline->layouts[TENSOR_D];
  return complete ||
         FAIL(error, ERROR_MISSING, "the cuBLASLt baseline needs tensors named a, b and d");
}

// Partial sums must stay in f32, as the op demands of every plan.
static bool find_choices(Baseline *baseline, Error *error) {
  const CublasLt *lt = &baseline->lt;
  const int32_t transposed = 1;
  const uint64_t workspace_bytes = WORKSPACE_BYTES;
  const uint32_t schemes = LT_REDUCE_IN_COMPUTE_TYPE;
  void **layouts = baseline->layouts;
  int status = lt->cublasLtCreate(&baseline->handle);
  if (!status) status = lt->cublasLtMatmulDescCreate(&baseline->desc, LT_COMPUTE_F32, LT_TYPE_F32);
  if (!status)
    status = lt->cublasLtMatmulDescSetAttribute(baseline->desc, LT_DESC_TRANSPOSE_A, &transposed,
                                                sizeof transposed);
  if (!status) status = lt->cublasLtMatmulPreferenceCreate(&baseline->preference);
  if (!status)
    status = lt->cublasLtMatmulPreferenceSetAttribute(baseline->preference, LT_PREFER_MAX_WORKSPACE,
                                                      &workspace_bytes, sizeof workspace_bytes);
  if (!status)
    status = lt->cublasLtMatmulPreferenceSetAttribute(
        baseline->preference, LT_PREFER_REDUCTION_SCHEMES, &schemes, sizeof schemes);
  if (!status) {
    status = lt->cublasLtMatmulAlgoGetHeuristic(
        baseline->handle, baseline->desc, layouts[TENSOR_B], layouts[TENSOR_A], layouts[TENSOR_D],
        layouts[TENSOR_D], baseline->preference, MOST_VARIANTS, baseline->choices,
        &baseline->choice_count);
  }
  if (!check(baseline, status, error)) return false;
  return baseline->choice_count > 0 ||
         FAIL(error, ERROR_MISSING, "cuBLASLt has no kernel for this problem");
}

Baseline *baseline_open(const char *name, const Problem *problem, Executor *executor,
                        Error *error) {
  if (!str_equal(name, "cublaslt") || !executor->ops->prepare_native) {
    error_set(error, ERROR_MISSING, "there is no baseline `%s` on this device", name);
    error_hint(error, "the one baseline is cublaslt, and it needs a GPU");
    return NULL;
  }
  Arena *arena = arena_open();
  Baseline *baseline = NEW(arena, Baseline);
  baseline->arena = arena;
  baseline->executor = executor;
  const bool ok = load_library(&baseline->lt, error) &&
                  describe_matrices(baseline, problem, error) && find_choices(baseline, error) &&
                  (executor->ops->allocate(executor, "workspace", WORKSPACE_BYTES, EDGE_NONE,
                                           &baseline->workspace) ||
                   FAIL(error, ERROR_MISSING, "the device has no room for cuBLASLt's workspace"));
  if (ok) return baseline;
  baseline_close(baseline);
  return NULL;
}

void baseline_close(Baseline *baseline) {
  if (!baseline) return;
  const CublasLt *lt = &baseline->lt;
  for (int i = 0; i < TENSOR_COUNT; i++) {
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
  for (int i = 0; i < TENSOR_COUNT; i++)
    data[i] = (void *)(uintptr_t)product->addresses[baseline->tensors[i]];
  const float alpha = 1;
  const float beta = 0;
  const int status = baseline->lt.cublasLtMatmul(
      baseline->handle, baseline->desc, &alpha, data[TENSOR_B], layouts[TENSOR_B], data[TENSOR_A],
      layouts[TENSOR_A], &beta, data[TENSOR_D], layouts[TENSOR_D], data[TENSOR_D],
      layouts[TENSOR_D], baseline->choices[product->variant].algorithm,
      (void *)(uintptr_t)baseline->workspace.address, WORKSPACE_BYTES, stream);
  return check(baseline, status, error);
}

Work *baseline_prepare(Baseline *baseline, int variant, const uint64_t *tensors) {
  Product product = {baseline, variant, tensors};
  return baseline->executor->ops->prepare_native(baseline->executor, launch_product, &product);
}
