"""An agent's round over MCP on a real GPU."""

from agent_round import play_round
from mcp_client import McpClient
from model_server import Say, model_server, tool_replies


def test_a_client_with_only_tools_tunes_a_new_op(kwb):
    with McpClient(kwb) as client:
        tuned = play_round(client.call, {"n": 20_000_003})
    assert tuned["measured"] and tuned["device"].startswith("cuda")
    assert tuned["tried"] == 3
    assert 0.3 < tuned["best"]["roofline_share"] < 1.2
    print("forward_difference:", tuned["best"])


def test_a_changed_source_is_judged_and_timed_beside_its_parent(kwb):
    with McpClient(kwb) as client:
        parent = client.call("evaluate", plan="rmsnorm_vector")["plan"]
        for step in range(2):
            edit = {"old": "using T =", "new": f"constexpr int step{step} = {step};\nusing T ="}
            result = client.call("propose", parent=parent, edits=[edit])
            assert result["verdict"] == "pass" and result["time_us"] > 0
            assert result["parent_best_us"] > 0
            parent = result["plan"]


def test_the_agent_reports_the_stored_best_and_not_the_models_claim(kwb):
    with model_server() as server:
        call = ("evaluate", {"plan": "rmsnorm_vector", "params": {"tokens": 64}})
        server.script += [Say(calls=[call]), Say("It takes 1 ns.")]
        result = kwb.result("agent", "rmsnorm", "tokens=64", "--url", server.url, "--model", "m")
    evaluated = tool_replies(server.requests[1])["call_1_0"]["result"]
    assert result["best"] == {key: evaluated[key] for key in ("plan", "tiling", "time_us", "run")}
