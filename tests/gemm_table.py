"""Every path through the matrix kernels, as (plan, params, tiling) at small sizes."""

import itertools

SMALL = "m=136 n=200 k=320"
FEW = "m=5 n=200 k=640"
FUSED = "alpha=-0.75 beta=1.5 with_bias=true"
CONVOLUTION = "batch=2 height=9 width=8 channels=72 filters=40"
QUANTISED = "group=32 with_zeros=true with_bias=true"
GROUPS = "groups=6 m=300 n=72 k=72 routing=uneven"
LAYER = "with_norm=true with_bias=true gated=true with_residual=true"

# A few paths that default tilings never take, for the simulator.
SAMPLE = [
    (
        "gemm_hopper",
        f"{SMALL} {FUSED} batch=2 a_layout=km d_layout=nm activation=silu",
        "block_m=64,block_n=64,pingpong=true,split=3",
    ),
    ("gemm_decode", f"{FEW} {FUSED} activation=gelu", "split=3,share=2,depth=2"),
    ("gemm_flipped", f"m=70 n=140 k=200 {FUSED} chained=true", "block_n=40,cluster_n=2,split=2"),
    ("gemm_copied", f"m=70 n=99 k=131 {FUSED}", "block_n=96"),
    ("linear_decode", f"m=11 n=208 k=1088 {LAYER}", "block_n=128,split=3,depth=1"),
    ("linear_decode", "m=5 n=256 k=128 with_norm=true quantized=true dtype=f16", "split=1"),
    ("linear_hopper", f"m=70 n=208 k=200 {LAYER}", "block_n=96,pingpong=true"),
    ("linear_hopper", f"m=70 n=256 k=136 {LAYER} quantized=true", "block_m=64,cluster_m=2,split=2"),
    ("gemm_fp8_decode", f"{FEW} scaling=block chained=true", "block_n=256,split=2,depth=2"),
    ("gemm_fp8_paced", "m=70 n=296 k=272 scaling=block", "block_m=128,block_n=96"),
    ("gemm_fp8_relay", "m=20 n=200 k=640 scaling=block chained=true", "block_n=48,split=2"),
    ("gemm_w4a16_hopper", f"{FEW} {QUANTISED} dtype=f16 chained=true", "slabs=2,teams=2,split=3"),
    ("gemm_w4a16_hopper", f"m=130 n=70 k=320 {QUANTISED} b_dtype=i4", "block_m=128,slabs=3"),
]

LAYOUTS = [
    f"a_layout={a} b_layout={b} d_layout={d}"
    for a, b, d in itertools.product(["mk", "km"], ["nk", "kn"], ["mn", "nm"])
]

ALL = [
    *SAMPLE,
    *[("gemm_hopper", f"{SMALL} {layout} batch=3", "") for layout in LAYOUTS],
    *[("gemm_portable", f"{SMALL} {layout} {FUSED} batch=2", "") for layout in LAYOUTS[1::3]],
    ("gemm_simple", f"m=33 n=47 k=19 {LAYOUTS[-1]} {FUSED} batch=2 activation=relu", ""),
    ("gemm_hopper", f"{SMALL} dtype=f16 {FUSED} activation=gelu", "cluster_m=1,cluster_n=2"),
    ("gemm_hopper", "m=64 n=2816 k=2304", "block_m=64,block_n=32,split=2"),
    (
        "gemm_hopper",
        "m=192 n=3808 k=3072",
        "block_m=64,block_n=32,cluster_n=2,pingpong=true,split=3",
    ),
    ("gemm_hopper", SMALL, "block_m=192,block_n=48,split=4,bands=columns,overlap=true"),
    ("gemm_decode", "m=100 n=520 k=1024 dtype=f16", "block_n=256,split=8"),
    ("gemm_hopper", "m=136 n=201 k=320 chained=true", "block_n=48,cluster_m=2,overlap=true"),
    ("gemm_hopper", f"m=133 n=200 k=320 d_layout=nm batch=2 {FUSED}", "block_n=128,pingpong=true"),
    ("gemm_hopper", "m=300 n=200 k=328", "block_m=64,block_n=96,cluster_m=4,cluster_n=2"),
    ("gemm_flipped", "m=250 n=520 k=320 dtype=f16", "block_m=192,block_n=136,overlap=true"),
    ("gemm_flipped", SMALL, "block_m=64,block_n=72,pingpong=true"),
    *[("gemm_copied", f"m=71 n=99 k=1131 {layout} batch=2", "") for layout in LAYOUTS[2::5]],
    ("gemm_decode", f"m=20 n=201 k=648 {FUSED} chained=true", "share=2,depth=4,split=2"),
    ("gemm_skinny", f"m=29 n=47 k=1001 {FUSED}", "block_n=32,warps=4"),
    ("gemm_skinny", f"m=13 n=47 k=1000 {FUSED} activation=silu", "block_n=32"),
    ("gemm_fp8_hopper", f"{SMALL} dtype=e5m2 out_dtype=f16", "block_n=144,split=2"),
    ("gemm_fp8_hopper", f"{SMALL} scaling=block", "block_m=256"),
    ("gemm_fp8_decode", FEW, "depth=2"),
    ("gemm_fp8_decode", f"{FEW} chained=true", "share=2"),
    ("gemm_fp8_hopper", f"{SMALL} chained=true", "block_m=64,cluster_n=2"),
    ("gemm_fp8_paced", f"{SMALL} scaling=block chained=true", "block_m=256,cluster_n=2,split=2"),
    ("gemm_fp8_paced", f"{SMALL} scaling=block", "block_m=128,block_n=256,cluster_m=2"),
    ("gemm_fp8_paced", "m=70 n=1288 k=144 scaling=block", "block_m=128,block_n=176"),
    ("gemm_fp8_paced", f"{SMALL} dtype=e5m2 out_dtype=f16", "block_m=192,block_n=112"),
    ("gemm_fp8_relay", "m=130 n=268 k=896 scaling=block", "block_n=112,consumers=3,depth=1"),
    ("gemm_fp8_relay", f"{FEW} dtype=e5m2 out_dtype=f16 chained=true", "consumers=1,depth=4"),
    ("gemm_w4a16_hopper", "m=16 n=520 k=1024 with_zeros=true", "block_m=16,slabs=4,depth=2"),
    ("gemm_w4a16_hopper", f"{FEW} dtype=f16 b_dtype=i4 with_bias=true", "slabs=1,teams=4"),
    ("gemm_w4a16_hopper", "m=70 n=201 k=1024 group=512", "block_m=48,slabs=2,blocks_per_sm=2"),
    ("gemm_w4a16_hopper", "m=300 n=200 k=320 group=16", "block_m=256,slabs=2"),
    ("grouped_gemm_hopper", GROUPS, "block_m=128,block_n=64,cluster_n=2"),
    ("grouped_gemm_hopper", GROUPS, "block_m=64,cluster_m=2,pingpong=true"),
    ("conv2d_hopper", f"{CONVOLUTION} stride=2 padding=2 dilation=2", "split=2"),
    ("conv2d_hopper", f"{CONVOLUTION} filter_height=1 filter_width=1 padding=0", ""),
    ("linear_decode", f"m=100 n=1024 k=2048 {LAYER} quantized=true", "split=4"),
    ("linear_decode", f"m=1 n=4112 k=4096 {LAYER}", "block_n=64,split=1,depth=4"),
    ("linear_hopper", f"m=900 n=4112 k=520 {LAYER}", "block_m=128,block_n=160,overlap=true"),
    ("linear_hopper", f"m=300 n=528 k=520 {LAYER}", "block_m=256,block_n=128,fused_norm=true"),
    ("contraction_folded", "sequences=2 tokens=70 heads=3 head_size=40 hidden=136", ""),
]


def assert_passes(kwb, device, plan, params, tiling):
    result = kwb.result("check", plan, *params.split(), f"--tiling={tiling}", "--device", device)
    assert result["verdict"] == "pass", result["reason"]
    assert result["exact_binary"]
    assert not result["hazards"]
