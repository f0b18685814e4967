"""A model's server on loopback that answers from a script, in either API."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"}


@dataclass
class Say:
    """A turn of the model. `calls` are (tool, arguments); a string is sent as it is."""

    text: str | None = None
    calls: list = field(default_factory=list)
    ending: str = "stop"

    def openai(self, turn):
        message = {"role": "assistant", "content": self.text}
        for index, (name, arguments) in enumerate(self.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            message.setdefault("tool_calls", []).append(
                {
                    "id": f"call_{turn}_{index}",
                    "type": "function",
                    "function": {"name": name, "arguments": text},
                }
            )
        return {
            "choices": [{"message": message, "finish_reason": self.ending}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10},
        }

    def anthropic(self, turn):
        content = [THINKING, *([{"type": "text", "text": self.text}] if self.text else [])]
        content += [
            {"type": "tool_use", "id": f"call_{turn}_{index}", "name": name, "input": arguments}
            for index, (name, arguments) in enumerate(self.calls)
        ]
        return {
            "content": content,
            "stop_reason": STOP_REASONS.get(self.ending, self.ending),
            "usage": {"input_tokens": 30, "cache_read_input_tokens": 70, "output_tokens": 10},
        }


@dataclass
class Raw:
    """Any other answer. `missing` bytes are promised and never sent."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)
    missing: int = 0


SILENCE = object()  # no answer until the test ends


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        step = server.script.pop(0) if server.script else Raw(418, "the script has ended")
        if step is SILENCE:
            server.silent.set()
            server.ended.wait()
            return
        if isinstance(step, Say):
            write = step.anthropic if self.path.endswith("/messages") else step.openai
            step = Raw(200, write(len(server.requests)))
        text = (step.body if isinstance(step.body, str) else json.dumps(step.body)).encode()
        self.send_response(step.status)
        for name, value in {"Content-Length": len(text) + step.missing, **step.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *words):
        pass


@contextlib.contextmanager
def model_server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests = [], []
    server.silent, server.ended = threading.Event(), threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.ended.set()
        server.shutdown()
        server.server_close()


def tool_replies(request):
    """kwb's replies to the model's calls so far, by the calls' ids."""
    replies = {}
    for message in request["body"]["messages"]:
        if message["role"] == "tool":
            replies[message["tool_call_id"]] = json.loads(message["content"])
        for block in message["content"] if isinstance(message["content"], list) else []:
            if block["type"] == "tool_result":
                reply = replies[block["tool_use_id"]] = json.loads(block["content"])
                assert block.get("is_error", False) is not reply["ok"]
    return replies
