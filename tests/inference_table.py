"""Checks of the inference plans beyond their defaults, which run on a GPU and in the simulator."""

import json

from harness import ROOT

FORMATS = ["fp8_1x128", "mxfp8", "mxfp4", "nvfp4"]
ROUTER = "hidden=32 experts=6 top_k=2"
LAYER = f"moe_layer_composed tokens=5 inner=16 {ROUTER}"

VARIANTS = [
    "rmsnorm_wide tokens=5 hidden=264 add_residual=true weight_bias=1 dtype=f16",
    "layernorm_wide tokens=5 hidden=300 dtype=f32 --tiling packs=2",
    "qk_norm_wide tokens=3 q_heads=2 k_heads=1 head_size=256 dtype=f32 --tiling heads=2",
    "rope_wide tokens=3 q_heads=2 k_heads=1 head_size=64 head_stride=192 interleaved=true"
    " max_positions=9 --tiling heads=2",
    "gated_activation_wide tokens=5 hidden=40 activation=gelu dtype=f32",
    "gated_activation_quantize_wide tokens=5 hidden=48 activation=gelu_tanh format=nvfp4",
    "rmsnorm_quantize_wide tokens=5 hidden=96 add_residual=true format=mxfp8",
    "quantize_wide tokens=5 hidden=64 format=mxfp4 scale_rounding=floor dtype=f32",
    "softmax_wide rows=2 columns=1000 --tiling blocks=4",
    "rmsnorm_wide tokens=5 hidden=256 x_stride=300 add_residual=true",
    "layernorm_wide tokens=5 hidden=64 x_stride=72",
    "gated_activation_wide tokens=5 hidden=40 x_stride=82",
    "gated_activation_quantize_wide tokens=5 hidden=48 x_stride=104 format=nvfp4",
    "rmsnorm_quantize_wide tokens=5 hidden=96 x_stride=192 format=mxfp8",
    "quantize_wide tokens=5 hidden=64 x_stride=72 format=mxfp8",
    "softmax_wide rows=3 columns=1000 x_stride=1004 --tiling blocks=2",
    "softmax_rows rows=3 columns=1000 x_stride=1001",
    "mla_paged batch=5 heads=2 t=200 pool_pages=3 ragged=true",
    "moe_dispatch_wide tokens=9 hidden=32 experts=6 top_k=5 routing=uneven"
    " --tiling decode=signal,bulk=false",
    "paged_append_fused tokens=7 q_heads=2 kv_heads=1 max_positions=9 interleaved=true"
    " cache_dtype=e4m3 v_scale=0.01 cache_layout=hnd index_dtype=i64",
]

EVERY_FEATURE = "lengths=mixed cache_dtype=e4m3 k_scale=0.3 v_scale=2 soft_cap=3 cache_layout=hnd"

# For `check_alone`.
SERVING = [
    "paged_attention_decode batch=5 tokens=12 q_heads=14 kv_heads=2 head_dim=64 page_size=3"
    f" table_width=40 window=90 {EVERY_FEATURE} --tiling strips=2",
    "paged_attention_prefill batch=2 tokens=9 q_heads=7 kv_heads=1 head_dim=64 page_size=1"
    f" table_width=200 window=150 {EVERY_FEATURE} --tiling block_keys=64",
    "sample_radix rows=6 vocabulary=1500 filters=mixed --tiling blocks=2",
]

# The longest rows, even and odd.
LONG_ROWS = ["softmax_wide rows=1 columns=262144", "softmax_wide rows=1 columns=262143"]

RANKED = [
    "all_reduce_peers tokens=9 hidden=72",
    "moe_combine_all_reduce_fused tokens=5 hidden=24 top_k=2",
    f"moe_dispatch_all_to_all_regions tokens=5 {ROUTER} routing=uneven",
    "moe_combine_all_to_all_regions tokens=5 hidden=24 top_k=2",
]


def definition(name, file=None):
    """The shipped JSON of a plan, or with `file="op"`, of an op."""
    [path] = ROOT.glob(f"plans/{name}/op.json" if file else f"plans/*/{name}.json")
    return json.loads(path.read_text())


def drop_cases(kwb, plan):
    """Leaves only the binary that was asked for: each listed case would compile another."""
    op = definition(definition(plan)["op"], "op")
    kwb.write(f"plans/{op['name']}/op.json", op | {"cases": []})


def check(kwb, line, *more):
    words = line.split()
    drop_cases(kwb, words[0])
    return kwb.result("check", *words, *more)


def check_alone(kwb, line, *more):
    """Also leaves out the other values of the dynamic params, which are slow to simulate."""
    plan = definition(line.split()[0])
    kwb.write(f"plans/{plan['op']}/{plan['name']}.json", plan | {"dynamic": []})
    return check(kwb, line, *more)


def assert_passes(result):
    assert (result["verdict"], result["exact_binary"]) == ("pass", True), result["reason"]


def repeat_exchange(kwb, name, times):
    """Overlays a plan so that each rank runs its first stage several times, at its own pace."""
    plan = definition(name)
    plan["stages"][:1] *= times
    kwb.write(f"plans/{plan['op']}/{name}.json", plan)


def spoil(kwb, path, old, new):
    source = (ROOT / "kernels" / path).read_text()
    assert old in source
    kwb.write(f"kernels/{path}", source.replace(old, new))
