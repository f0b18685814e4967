"""Driving the real binary, as a user would, in a workspace of its own."""

import contextlib
import functools
import json
import os
import resource
import subprocess
from pathlib import Path

from shapes import assert_fits

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("KWB", ROOT / "build/bin/kwb")).resolve()
HAS_GPU = Path("/dev/nvidiactl").exists()
LANGUAGES = ("cuda", "ptx", "triton", "cutile", "cute")


def language_of(plan):
    """A library counts as a language here, since it too is an optional part."""
    return plan.get("libraries", [plan.get("language", "cuda")])[0]


def corpus_plans(languages=("cuda",)):
    """The names of the shipped plans in these languages. Others than CUDA need optional parts."""
    paths = sorted(ROOT.glob("plans/*/*.json"))
    plans = [p for p in paths if p.name != "op.json" and (p.parent / "op.json").exists()]
    return [p.stem for p in plans if language_of(json.loads(p.read_text())) in languages]


@functools.cache
def result_schemas():
    """By tool. Release 1, which KWB may name for a comparison, declares none."""
    command = [BINARY, "tools", "--format", "results", "--json"]
    reply = json.loads(subprocess.run(command, capture_output=True).stdout)
    return {tool["name"]: tool["schema"] for tool in reply.get("result", {}).get("tools", [])}


def check_reply(tool, reply):
    """Every front's test client passes its replies through here."""
    if reply.get("ok") and tool in result_schemas():
        assert_fits(result_schemas()[tool], reply["result"], tool)


def tools_called(words, lines):
    """The tool behind each line that a command prints; None where that is not known."""
    while words and words[0].startswith("--"):
        words = words[1:] if words[0] == "--json" or "=" in words[0] else words[2:]
    if words[:1] != ["call"]:
        pair = "_".join(words[:2])
        return [pair if pair in result_schemas() else "".join(words[:1]).replace("-", "_")]
    tools = []
    for line in filter(str.strip, words[1:2] or lines.split("\n")):
        tools.append(None)
        with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
            tools[-1] = json.loads(line)["tool"]
    return tools


class Kwb:
    def __init__(self, workspace):
        self.workspace = Path(workspace)
        self.env = {**os.environ, "KWB_WORKSPACE": str(workspace)}

    def command(self, *words):
        return [str(BINARY), *map(str, words)]

    def run(self, *words, timeout=300, **options):
        """The finished process, with its text output."""
        options = {"cwd": self.workspace, "env": self.env, "timeout": timeout, **options}
        done = subprocess.run(self.command(*words), capture_output=True, text=True, **options)
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        if done.stdout.startswith('{"ok":'):
            tools = tools_called(list(map(str, words)), options.get("input") or "")
            for tool, line in zip(tools, done.stdout.split("\n")[:-1], strict=False):
                check_reply(tool, json.loads(line))
        return done

    def start(self, *words, **options):
        """A running process, with pipes to it."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.workspace, "env": self.env, **pipes, **options}
        return subprocess.Popen(self.command(*words), text=True, **options)

    def result(self, *words, status=None, **options):
        """The result of a command that answers, whatever its verdict."""
        done = self.run(*words, "--json", **options)
        reply = json.loads(done.stdout)
        assert reply["ok"], reply["error"]
        assert done.returncode in ((0, 1) if status is None else (status,)), reply
        return reply["result"]

    def error(self, *words, status=2, **options):
        """The error of a command that must fail, and must say what to do about it."""
        done = self.run(*words, "--json", **options)
        reply = json.loads(done.stdout)
        assert not reply["ok"], reply
        assert done.returncode == status, reply
        assert reply["error"]["hint"], reply
        return reply["error"]

    def result_within(self, megabytes, *words):
        """The result of a command that is given only so much memory, and its CPU seconds."""
        limit = (megabytes << 20,) * 2
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = self.result(
            *words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, limit)
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return result, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def call(self, tool, **args):
        """The whole reply to a JSON call."""
        line = json.dumps({"tool": tool, "args": args})
        return json.loads(self.run("call", input=line + "\n").stdout)

    def write(self, path, content):
        """Puts text, bytes or a JSON value into the workspace."""
        file = self.workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content, indent=2)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def add_plan(self, plan, source):
        self.write(f"plans/{plan['op']}/{plan['name']}.json", {"format": 1, **plan})
        self.write(f"kernels/{plan['op']}/{plan['name']}.cu", source)
        return plan["name"]
