#include "workspace/reserved.h"

#include "base/text.h"

// These lists never grow, since any other name may be one that a user has already.
// clang-format off
static const char *const OPS_AND_PLANS[] = {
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

static const char *const SUITES[] = {
    "attention", "conv2d", "copy", "core", "gemm", "gemm_fp8", "grouped_gemm", "inference", NULL,
};

static const char *const ARTICLES[] = {
    "accidental-f64", "ampere-and-ada", "blackwell", "block-level-languages", "block-quantisation",
    "branch-around-load", "cache-hints", "chasing-occupancy", "cluster-reduction",
    "constant-shapes", "contended-atomics", "cuda-under-nvrtc", "cute-dsl-plans", "cutile-plans",
    "dependent-launch", "divergence", "fp8-accumulation", "fusion", "grid-barrier", "hopper",
    "inline-ptx", "launch-bounds", "loads-in-flight", "multi-buffering", "multicast",
    "narrow-offsets", "one-block-per-sm", "online-softmax", "persistent-blocks",
    "prefill-and-decode", "ptx-plans", "read-once", "register-spills", "role-schedule",
    "serialised-wgmma", "signals-between-ranks", "skinny-gemm", "special-functions", "split-k",
    "sub-warp-reduction", "swizzles", "synchronisation-scope", "tensor-cores", "tile-order",
    "tile-size", "tma-copies", "triton-plans", "tuning-at-the-roofline", "uncoalesced-access",
    "vector-width", "warp-specialisation", "wave-quantisation", NULL,
};
// clang-format on

bool name_is_reserved(const char *name) {
  return strings_contain(strings_of(OPS_AND_PLANS), name);
}

bool suite_is_reserved(const char *name) {
  return strings_contain(strings_of(SUITES), name);
}

bool article_is_reserved(const char *id) {
  return strings_contain(strings_of(ARTICLES), id);
}
