"""Records a release for tests/cli/test_releases.py, which holds every later kwb to it.

Usage: KWB=path/to/that/kwb python3 tests/release_record.py NUMBER
"""

import contextlib
import json
import sqlite3
import sys
import tempfile
from pathlib import Path

from harness import ROOT
from release_surface import find_surface, find_timed_surface
from release_tour import Tour, fill_workspace
from serving import workspace

# These are made anew when they are missing, or hold this machine's paths.
LEFT_OUT = (".kwb/cache/", ".kwb/store.db", ".agents/", ".mcp.json", ".codex/", ".cursor/")


def dump_store(path):
    with contextlib.closing(sqlite3.connect(path)) as store:
        stamps = [
            f"PRAGMA {name} = {store.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version", "journal_mode")
        ]
        return "\n".join([*stamps, *store.iterdump()]) + "\n"


def pack_files(root):
    """Text as a list of lines, and anything else in hex. As files, they would be reformatted."""
    files = {}
    for path in sorted(root.rglob("*")):
        name = str(path.relative_to(root))
        if path.is_file() and not name.startswith(LEFT_OUT):
            data = path.read_bytes()
            files[name] = data.hex() if b"\0" in data else data.decode().splitlines(keepends=True)
    return json.dumps(files, indent=1, ensure_ascii=False) + "\n"


def write_facts(path, facts):
    path.write_text("".join(f"{fact}\n" for fact in sorted(facts)))


def record(release, scratch):
    release.mkdir()
    kwb = workspace(scratch, "workspace")
    fill_workspace(Tour(kwb), scratch)
    kwb.result("export", "runs", release / "runs.jsonl")
    (release / "store.sql").write_text(dump_store(kwb.workspace / ".kwb/store.db"))
    (release / "workspace.json").write_text(pack_files(kwb.workspace))

    other = scratch / "surface"
    other.mkdir()
    write_facts(release / "surface.txt", find_surface(workspace(other, "workspace"), other))
    write_facts(release / "timed.txt", find_timed_surface(workspace(other, "timing")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(ROOT / "tests/releases" / sys.argv[1], Path(scratch))
