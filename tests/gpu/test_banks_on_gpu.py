"""The bank model against the hardware's own counters, as Nsight Compute reads them."""

import csv
import json
import shutil
import subprocess

import pytest

ROWS = "(32,1):(1,0)"
LDMATRIX = "((8,4),8):((1,64),8)"

# smem, tv, elem_bytes
PATTERNS = [
    ("(32,32):(32,1)", ROWS, 4),
    ("(32,32):(33,1)", ROWS, 4),
    ("(32,32):(34,1)", ROWS, 4),
    ("(32,32):(36,1)", ROWS, 4),
    ("(32,32):(48,1)", ROWS, 4),
    ("(32,32):(32,1)", "(32,1):(32,0)", 4),
    ("(32,32):(32,1)", "((4,8),1):((1,0),0)", 4),
    ("Sw<5,0,5> o 0 o (32,32):(32,1)", ROWS, 4),
    ("Sw<2,0,5> o 0 o (32,32):(32,1)", ROWS, 4),
    ("(32,64):(64,1)", ROWS, 2),
    ("(32,64):(66,1)", ROWS, 2),
    ("(32,24):(24,1)", ROWS, 1),
    ("(32,32):(32,1)", "(32,2):(1,32)", 4),
    ("(32,32):(34,1)", "(32,2):(1,32)", 4),
    ("(32,32):(36,1)", "(32,2):(1,32)", 4),
    ("(8,64):(64,1)", LDMATRIX, 2),
    ("(8,64):(72,1)", LDMATRIX, 2),
    ("Sw<1,3,3> o 0 o (8,64):(64,1)", LDMATRIX, 2),
    ("Sw<2,3,3> o 0 o (8,64):(64,1)", LDMATRIX, 2),
    ("Sw<3,3,3> o 0 o (8,64):(64,1)", LDMATRIX, 2),
]

REPEATS = 1024
WAVEFRONTS = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum"
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum"

# One warp loads and stores at the byte addresses that it is given.
PROBE = """
struct Addresses { unsigned of[32]; };
#define ACCESS(type, registers) \\
  asm volatile("{ .reg .b32 a, b, c, d; ld.volatile.shared." type " " registers ", [%0];" \\
               "st.volatile.shared." type " [%0], " registers "; }" :: "r"(address) : "memory")

template <int bytes> __global__ void probe(Addresses addresses, int repeats) {
  extern __shared__ __align__(128) char memory[];
  const unsigned address = __cvta_generic_to_shared(memory) + addresses.of[threadIdx.x];
  for (int i = 0; i < repeats; i++) {
    if (bytes == 1) ACCESS("u8", "a");
    if (bytes == 2) ACCESS("u16", "a");
    if (bytes == 4) ACCESS("u32", "a");
    if (bytes == 8) ACCESS("v2.u32", "{a, b}");
    if (bytes == 16) ACCESS("v4.u32", "{a, b, c, d}");
  }
}
"""


def launch_for(kwb, smem, tv, elem_bytes):
    lanes = ",".join(f"eval(S, eval(T, ({lane},0)))" for lane in range(32))
    offsets = kwb.result("layout", f"({lanes})", f"S={smem}", f"T={tv}")["value"]
    addresses = ",".join(str(o * elem_bytes) for o in json.loads(f"[{offsets[1:-1]}]"))
    width = int(kwb.result("layout", "size(T[1])", f"T={tv}")["value"]) * elem_bytes
    return f"probe<{width}><<<1, 32, 16384>>>({{{{{addresses}}}}}, {REPEATS});"


def count(program):
    """For each launch, its counters."""
    metrics = ",".join(m.format(op) for m in (WAVEFRONTS, CONFLICTS) for op in ("ld", "st"))
    command = ["ncu", "--clock-control", "none", "--csv", "--metrics", metrics, program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if "ERR_NVGPUCTRPERM" in done.stdout:
        pytest.skip("this user may not read the GPU's counters")
    assert done.returncode == 0, done.stdout + done.stderr
    launches = {}
    for row in csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"')):
        value = float(row["Metric Value"].replace(",", ""))
        launches.setdefault(row["ID"], {})[row["Metric Name"]] = value / REPEATS
    return list(launches.values())


@pytest.mark.skipif(not (shutil.which("ncu") and shutil.which("nvcc")), reason="needs ncu and nvcc")
def test_predicted_conflicts_are_those_counted(kwb):
    launches = "\n".join(launch_for(kwb, *pattern) for pattern in PATTERNS)
    main = f"int main() {{\n{launches}\nreturn cudaDeviceSynchronize();\n}}\n"
    source = kwb.write("probe.cu", PROBE + main)
    program = source.with_suffix("")
    subprocess.run(["nvcc", "-arch=native", "-o", program, source], check=True)

    predicted, counted = [], []
    for pattern, counters in zip(PATTERNS, count(program), strict=True):
        cost = kwb.result("layout", "banks", *pattern)
        print(pattern, cost, list(counters.values()))
        for op in ("ld", "st"):
            predicted += [cost["wavefronts"], cost["wavefronts"] - cost["ideal"]]
            counted += [counters[WAVEFRONTS.format(op)], counters[CONFLICTS.format(op)]]
    assert counted == pytest.approx(predicted, abs=0.05)
