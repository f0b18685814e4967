"""`kwb serve` under the official MCP client, in both eras of the protocol."""

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

import saxpy
from serving import TOKEN, serve, stored_runs


@pytest.mark.parametrize("mode, version", [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_a_check_with_progress(kwb, mode, version):
    arguments = {"plan": saxpy.install(kwb), "params": {"n": 64}, "device": "sim"}
    steps = []

    async def hear(progress, total, message):
        steps.append(message)

    async def use(url):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
        ):
            assert client.protocol_version == version
            assert "propose" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.read_resource("kwb://op/saxpy")).contents[0].text
            return await client.call_tool("check", arguments, progress_callback=hear)

    with serve(kwb) as server:
        result = anyio.run(use, server.url).structured_content["result"]
    assert result["verdict"] == "pass" and steps[0].startswith("Checking")
    assert [run["id"] for run in stored_runs(kwb)] == [result["run"]]
