"""FlashInfer-Bench's own loader reads the traces that kwb writes."""

import importlib
import importlib.util
import sys
from unittest.mock import MagicMock

from team_data import flashinfer_data_set, time_the_norms


def load_data_package(monkeypatch):
    """Its `data` part alone, which imports PyTorch and does not use it to load."""
    package = importlib.util.module_from_spec(importlib.util.find_spec("flashinfer_bench"))
    monkeypatch.setitem(sys.modules, "flashinfer_bench", package)
    for name in ("torch", "safetensors", "safetensors.torch"):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    return importlib.import_module("flashinfer_bench.data")


def test_the_package_loads_the_traces(kwb, tmp_path, monkeypatch):
    folder = flashinfer_data_set(kwb)
    time_the_norms(kwb, tmp_path)
    kwb.result("export", "flashinfer", folder)

    trace_set = load_data_package(monkeypatch).TraceSet.from_path(str(folder))
    traces = trace_set.traces["rmsnorm_h64"]
    assert [t.workload for t in traces] == [t.workload for t in trace_set.workloads["rmsnorm_h64"]]
    assert all(trace.is_successful() for trace in traces)
    assert [trace.evaluation.performance.latency_ms for trace in traces] == [0.003, 0.0075, 0.003]

    fake_kwb = MagicMock()
    monkeypatch.setitem(sys.modules, "kwb", fake_kwb)
    solution = {}
    exec(trace_set.get_solution(traces[0].solution).get_entry_source().content, solution)
    solution["run"]("states", "weights", "output")
    fake_kwb.load.assert_called_once_with("rmsnorm", eps=1e-5)
    fake_kwb.load.return_value.assert_called_once_with(x="states", w="weights", y="output")
