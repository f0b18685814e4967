"""The HTTP server: its guards, JSON calls and MCP."""

import base64
import json
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import saxpy
from serving import TOKEN, serve, stored_runs, workspace

LIST = {"tool": "list"}
CHECK = {"plan": saxpy.PLAN, "params": {"n": 64}, "device": "sim"}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    kwb = workspace(tmp_path_factory.mktemp("serve"), "host")
    saxpy.install(kwb)
    return kwb


@pytest.fixture(scope="module")
def server(host):
    with serve(host) as running:
        yield running


def test_it_listens_on_loopback_and_keeps_a_private_token(kwb):
    with serve(kwb, token="") as server:
        assert server.address[0] == "127.0.0.1"
        file = kwb.workspace / ".kwb/token"
        assert server.started["token_file"] == str(file)
        assert file.stat().st_mode & 0o777 == 0o600
        token = file.read_text().strip()
        assert len(token) == 32 and token not in json.dumps(server.started)
    with serve(kwb, token="") as server:
        assert server.call("list", token=token)[0] == 200


def test_bad_settings_are_explained(kwb, server):
    assert "cannot listen" in kwb.error("serve", "--port", server.address[1], status=3)["message"]
    for words in (["--port", 70000], ["--jobs", 0], ["--key", "k"], ["--remote", server.url]):
        kwb.error("serve", *words)


def test_a_call_answers_as_the_command_line_does(host, server):
    args = {"plan": saxpy.PLAN, "params": {"n": 77}}
    assert server.call("plan", token=None, **args) == (200, host.call("plan", **args))
    assert server.call("show", name="saxpi") == (404, host.call("show", name="saxpi"))
    for body in ("", "{", "[]", '{"tool": "nothing"}', b"\xff\x00"):
        response = server.request("POST", "/api/call", body)
        assert response.status == 400 and json.loads(response.text)["error"]["hint"]


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], TOKEN + "x"])
def test_what_compiles_runs_or_writes_needs_the_token(kwb, token):
    calls = [(tool, {"plan": "rmsnorm_rows"}) for tool in ("compile", "check", "tune", "profile")]
    calls += [("target", {"measure": True}), ("kb_add", {}), ("propose", {}), ("clone", {})]
    with serve(kwb) as server:
        for tool, args in calls:
            status, reply = server.call(tool, token=token, **args)
            assert (status, reply["error"]["code"]) == (401, "denied"), tool
        for path in ("/api/parcel", "/mcp"):
            response = server.request("POST", path, "{}", token)
            assert (response.status, response.getheader("WWW-Authenticate")) == (401, "Bearer")
    assert list(kwb.workspace.iterdir()) == []


def test_the_token_gives_no_files_outside_the_workspace(server, tmp_path):
    assert server.call("export_runs", file=str(tmp_path / "runs"))[0] == 403
    assert server.call("report", folder=str(tmp_path / "report"))[0] == 403
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("origin", ["http://example.test", "null", "http://127.0.0.1:1", ""])
def test_a_foreign_origin_is_refused(server, origin):
    for path in ("/api/call", "/api/parcel", "/mcp"):
        assert server.request("POST", path, LIST, TOKEN, Origin=origin).status == 403
    assert server.request("POST", "/api/call", LIST, Origin=server.url).status == 200


def test_the_host_header_must_name_the_server(kwb):
    with serve(kwb, "--names", "gpu1.test, gpu2.test") as server:
        for name in ("localhost", "LOCALHOST:9", "[::1]:80", "127.0.0.1:1", "gpu2.test:80"):
            assert server.request("GET", "/", Host=name).status == 200, name
        for name in ("example.test", "localhost.example.test", "localhost:1@x", "[::1", ""):
            assert server.request("GET", "/", Host=name).status == 403, name


@pytest.mark.parametrize(
    "path, token, mebibytes",
    [
        ("/api/call", None, 1),
        ("/api/call", TOKEN, 8),
        ("/mcp", TOKEN, 8),
        ("/api/parcel", TOKEN, 256),
    ],
)
def test_an_oversized_body_is_refused_unread(server, path, token, mebibytes):
    response = server.request("POST", path, None, token, Content_Length=(mebibytes << 20) + 1)
    assert response.status == 413 and f"{mebibytes} MiB" in response.text


def test_the_limit_holds_for_a_body_in_chunks(server):
    padding = [b" " * (1 << 16)] * 15
    call = [json.dumps(LIST).encode()]
    assert server.request("POST", "/api/call", iter(padding + call)).status == 200
    assert server.request("POST", "/api/call", iter(padding * 2 + call)).status == 413


def test_connections_are_limited(kwb):
    with serve(kwb) as server:
        held = [socket.create_connection(server.address, 10) for _ in range(129)]
        assert held[-1].recv(1) == b""
        held[0].sendall(b"GET /site.css HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert held[0].recv(12) == b"HTTP/1.1 200"
        for connection in held:
            connection.close()


def test_paths_and_methods(server):
    assert server.request("GET", "/mcp").status == 405
    assert server.request("DELETE", "/mcp", None, TOKEN).getheader("Allow") == "POST"
    assert server.request("POST", "/", "").status == 405
    assert server.request("POST", "/api/other", "", TOKEN).status == 404
    for path in ("/.kwb/token", "/../README.md", "/doc/..%2fREADME.html", "/doc/..~2fREADME.html"):
        assert server.request("GET", path).status == 404, path


def test_fifty_clients_at_once_lose_no_result(host, server):
    def check(size):
        return server.call("check", **{**CHECK, "params": {"n": size}})

    with ThreadPoolExecutor(50) as clients:
        answers = list(clients.map(check, range(100, 150)))
    stored = {run["id"]: run["params"]["n"] for run in stored_runs(host)}
    for size, (status, reply) in enumerate(answers, 100):
        assert (status, reply["result"]["verdict"]) == (200, "pass")
        assert stored[reply["result"]["run"]] == size


def test_a_client_that_hangs_up_frees_the_lab(kwb):
    saxpy.install(kwb, saxpy.endless_when("n"))
    body = json.dumps({"tool": "check", "args": CHECK})
    head = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}"
    with serve(kwb, "--jobs", 1) as server:
        assert server.call("compile", plan=saxpy.PLAN)[0] == 200
        with socket.create_connection(server.address, 0.5) as client:
            client.sendall(f"POST /api/call HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            with pytest.raises(TimeoutError):
                client.recv(1)
        assert server.call("compile", plan=saxpy.PLAN)[1]["result"]["verdict"] == "pass"
    assert stored_runs(kwb) == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, to make a certificate")
def test_tls(kwb, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=kwb -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    laptop = workspace(tmp_path, "laptop")
    with serve(kwb, "--certificate", certificate, "--key", key) as server:
        assert server.url.startswith("https://")
        assert "certificate" in laptop.error(*server.remote(laptop), "target")["hint"]
        laptop.env["SSL_CERT_FILE"] = str(certificate)
        assert laptop.result(*server.remote(laptop), "target") == kwb.result("target")
    assert "PEM" in kwb.error("serve", "--port", 0, "--certificate", key, "--key", key)["hint"]


MODERN = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def rpc(server, method, params, **headers):
    message = {"jsonrpc": "2.0", "id": 0, "method": method, "params": params}
    return server.request("POST", "/mcp", message, TOKEN, **headers)


def failure(response):
    return response.status, json.loads(response.text)["error"]["code"]


def test_mcp_with_a_handshake(server):
    opened = rpc(server, "initialize", {"protocolVersion": "2025-06-18"})
    assert json.loads(opened.text)["result"]["protocolVersion"] == "2025-06-18"
    assert opened.getheader("Mcp-Session-Id") is None
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    noted = server.request("POST", "/mcp", notice, TOKEN)
    assert (noted.status, noted.text) == (202, "")
    assert rpc(server, "ping", {}, MCP_Protocol_Version="1999-01-01").status == 400
    assert failure(rpc(server, "nothing", {})) == (200, -32601)
    assert failure(server.request("POST", "/mcp", "{", TOKEN)) == (400, -32700)


def test_stateless_mcp_holds_the_headers_to_the_body(server):
    call = {"name": "list", "_meta": META}
    headers = {"MCP_Protocol_Version": MODERN, "Mcp_Method": "tools/call", "Mcp_Name": "list"}
    encoded = f"=?base64?{base64.b64encode(b'list').decode()}?="
    answer = rpc(server, "tools/call", call, **{**headers, "Mcp_Name": encoded})
    assert json.loads(answer.text)["result"]["structuredContent"]["ok"]
    for name in headers:
        assert failure(rpc(server, "tools/call", call, **{**headers, name: "x"})) == (400, -32020)
        others = {key: value for key, value in headers.items() if key != name}
        assert failure(rpc(server, "tools/call", call, **others)) == (400, -32020)
    assert failure(rpc(server, "tools/call", {"name": "list"}, **headers)) == (400, -32602)
    unknown = rpc(server, "x", {"_meta": META}, MCP_Protocol_Version=MODERN, Mcp_Method="x")
    assert failure(unknown) == (404, -32601)
    future = {"name": "tune", "_meta": {**META, "io.modelcontextprotocol/protocolVersion": "2099"}}
    headers |= {"MCP_Protocol_Version": "2099", "Mcp_Name": "tune", "Accept": "text/event-stream"}
    assert failure(rpc(server, "tools/call", future, **headers)) == (400, -32022)


def test_mcp_streams_progress_and_then_the_answer(server):
    call = {"name": "check", "arguments": CHECK, "_meta": {"progressToken": "p"}}
    response = rpc(server, "tools/call", call, Accept="application/json, text/event-stream")
    assert response.getheader("Content-Type") == "text/event-stream"
    lines = response.text.splitlines()
    *progress, answer = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    assert progress and all(notice["params"]["progressToken"] == "p" for notice in progress)
    assert answer["result"]["structuredContent"]["result"]["verdict"] == "pass"
