"""`--slurm` against a real Slurm: a private cluster of one node, on loopback."""

import getpass
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

import saxpy
from serving import FLAWED_SOURCE, SEARCH, candidates, essence, stored_runs, workspace

CONFIGURATION = """
ClusterName=kwb
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""
SIM = ("--device", "sim", "--timeout", 3)

# The last of 24 candidates hangs, which leaves time to kill its shard in mid-search.
SOURCE = saxpy.endless_when(
    "cfg::flaw == 2", FLAWED_SOURCE.replace("cfg::flaw != 2", "cfg::flaw != 2 || cfg::warps == 8")
)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, root):
        self.env = {**os.environ, "SLURM_CONF": str(root / "slurm.conf")}
        self.env["PATH"] += ":/usr/sbin"

    def ask(self, *words):
        return subprocess.run(words, env=self.env, capture_output=True, text=True).stdout.split()

    def tasks(self):
        """All that were ever submitted, as JOB_TASK."""
        return set(self.ask("squeue", "--noheader", "--array", "--states=all", "--format=%i"))

    def workspace(self, parent, name):
        kwb = workspace(parent, name)
        kwb.env["SLURM_CONF"] = self.env["SLURM_CONF"]
        tiling = {
            "warps": {"default": 1, "values": list(range(1, 9))},
            "flaw": {"default": 0, "values": [0, 1, 2]},
        }
        saxpy.install(kwb, SOURCE, tiling=tiling)
        return kwb


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("slurm")
    host = socket.gethostname().split(".")[0]
    ports = free_port(), free_port()
    settings = CONFIGURATION.format(root=root, host=host, user=getpass.getuser(), ports=ports)
    (root / "slurm.conf").write_text(settings)
    (root / "munge.key").write_bytes(os.urandom(128))
    (root / "munge.key").chmod(0o600)
    cluster = Cluster(root)
    files = [f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed")]
    with ExitStack() as daemons:

        def start(*words):
            log = daemons.enter_context((root / f"{words[0]}.log").open("w"))
            daemon = subprocess.Popen(words, env=cluster.env, stdout=log, stderr=log)
            daemons.enter_context(daemon)
            daemons.callback(daemon.terminate)

        start("munged", "--foreground", "--force", f"--socket={root}/munge.socket", *files)
        wait_for((root / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: cluster.ask("sinfo", "--noheader", "--format=%t") == ["idle"])
        yield cluster
        cluster.ask("scancel", "--partition=all")
        wait_for(lambda: not cluster.ask("squeue", "--noheader"))


def job_folder(kwb):
    return wait_for(lambda: next(kwb.workspace.glob(".kwb/slurm/*/shard.job"), None)).parent


def test_four_shards_with_one_killed_and_rerun_merge_to_a_single_run(cluster, tmp_path):
    kwb = cluster.workspace(tmp_path, "with a space, 100%")
    command = (*SEARCH, *SIM, "--slurm", 4)
    first = kwb.start(*command, "--json")
    folder = job_folder(kwb)
    part = folder / "shard-4.answer.part"
    wait_for(lambda: part.exists() and '{"runs"' in part.read_text())
    cluster.ask("scancel", f"{(folder / 'shard.job').read_text()}_4")
    error = json.loads(first.communicate(timeout=120)[0])["error"]
    assert (first.returncode, error["message"]) == (3, "shard 4 of 4 was lost")
    assert len(stored_runs(kwb)) == 18
    saved = [json.loads(line).get("runs") for line in part.read_text().splitlines()]
    assert not list(folder.glob("**/*.db"))

    before = cluster.tasks()
    merged = kwb.result(*command)
    assert [task.split("_")[1] for task in sorted(cluster.tasks() - before)] == ["4", "1"]
    assert not folder.exists()
    assert {run["id"] for run in saved if run} <= {run["id"] for run in stored_runs(kwb)}

    alone = cluster.workspace(tmp_path, "alone")
    single = alone.result(*SEARCH, *SIM)
    assert merged["counts"] == {"pass": 8, "wrong": 8, "compile_error": 7, "timeout": 1}
    assert candidates(kwb) == candidates(alone) and len(candidates(kwb)) == 24
    finalists = {"runners_up": single["runners_up"][:3], "reused": merged["reused"]}
    assert essence(merged) == essence({**single, **finalists})
    assert "n=64" in (kwb.workspace / merged["devlog"]).read_text()


def test_a_suite_is_collected_after_its_submitter_was_killed(cluster, tmp_path):
    kwb = cluster.workspace(tmp_path, "workspace")
    rows = [{"op": "saxpy", "params": {"n": n}} for n in (11, 12, 13)]
    suite = kwb.write("three.json", {"format": 1, "rows": rows})
    command = ("bench", suite, "--top", 1, *SIM, "--slurm", 2, "--sbatch", "--hold --comment='a b'")
    first = kwb.start(*command)
    job = (job_folder(kwb) / "shard.job").read_text()
    assert "another kwb" in kwb.error(*command)["message"]
    first.kill()
    first.communicate()

    before = cluster.tasks()
    second = kwb.start(*command, "--json")
    cluster.ask("scontrol", "release", job)
    result = json.loads(second.communicate(timeout=120)[0])["result"]
    assert cluster.tasks() == before
    assert [(row["params"]["n"], row["verdict"]) for row in result["rows"]] == [
        (n, "pass") for n in (11, 12, 13)
    ]
    devlog = (kwb.workspace / f"devlogs/{saxpy.PLAN}.md").read_text()
    assert all(f"n={n}" in devlog for n in (11, 12, 13))


def test_an_interrupt_cancels_the_job(cluster, tmp_path):
    kwb = cluster.workspace(tmp_path, "workspace")
    process = kwb.start(*SEARCH, *SIM, "--slurm", "--sbatch=--hold", "--json")
    job = (job_folder(kwb) / "shard.job").read_text()
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=60)[0])["error"]["code"] == "cancelled"
    assert set(
        cluster.ask("squeue", "--noheader", "--states=all", "--format=%T", "--jobs", job)
    ) == {"CANCELLED"}


def test_a_cluster_without_gpus_is_not_simulated_silently(cluster, tmp_path):
    kwb = cluster.workspace(tmp_path, "workspace")
    error = kwb.error(*SEARCH, "--slurm", status=3)
    assert "did not take the job" in error["message"] and "gres" in error["message"]
