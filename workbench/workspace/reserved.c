#include "workspace/reserved.h"

#include "base/text.h"

// This list never grows, since any other name may be one that a user has already.
// clang-format off
static const char *const RESERVED[] = {
    "all_reduce", "all_reduce_multimem", "all_reduce_peers", "attention", "attention_hopper",
    "contraction", "contraction_folded", "conv2d", "conv2d_hopper", "copy", "copy_direct",
    "copy_tiled", "embedding", "embedding_wide", "gated_activation", "gated_activation_quantize",
    "gated_activation_quantize_wide", "gated_activation_wide", "gemm", "gemm_cutile",
    "gemm_decode", "gemm_fp8", "gemm_fp8_decode", "gemm_fp8_hopper", "gemm_hopper",
    "gemm_portable", "gemm_simple", "gemm_skinny", "gemm_triton", "grouped_gemm",
    "grouped_gemm_hopper", "layernorm", "layernorm_wide", "mla_decode", "mla_paged",
    "mla_paged_v2", "mla_paged_v3", "mla_paged_v4", "moe_combine", "moe_combine_all_reduce",
    "moe_combine_all_reduce_fused", "moe_combine_all_to_all", "moe_combine_all_to_all_regions",
    "moe_combine_wide", "moe_dispatch", "moe_dispatch_all_to_all",
    "moe_dispatch_all_to_all_regions", "moe_dispatch_wide", "moe_layer", "moe_layer_composed",
    "qk_norm", "qk_norm_wide", "quantize", "quantize_wide", "rmsnorm", "rmsnorm_cute",
    "rmsnorm_cutile", "rmsnorm_ptx", "rmsnorm_quantize", "rmsnorm_quantize_wide", "rmsnorm_rows",
    "rmsnorm_triton", "rmsnorm_vector", "rmsnorm_wide", "rope", "rope_wide", "softmax",
    "softmax_rows", "softmax_wide", NULL,
};
// clang-format on

bool name_is_reserved(const char *name) {
  return strings_contain(strings_of(RESERVED), name);
}
