"""Who waits for whom: ranks over a stand-in NCCL, and under the real mpirun."""

import contextlib
import json
import os
import re
import shutil
import signal
import sys

import pytest

from hangs import IDLE, line_of
from harness import ROOT, WAIT_LIMIT_S, wait_for, whole_lines

JOB = ROOT / "tests/clients/nccl_ranks.py"
# One command that starts every rank, as torchrun does.
LAUNCHER = 'for rank in 0 1 2; do RANK=$rank "$@" & done; wait'
# SM activity is metric 2 of GPM. The links are as busy as ever, as they are under NCCL's polling.
SPINNING = {
    "gpus": [{"power_w": 120}] * 3,
    "faults": [{"call": f"gpm:{n}", "value": 1.5 if n == 2 else 0} for n in (2, 5, 10, 11, 12, 13)],
}


def job_line(comment):
    return {"file": JOB.name, "line": line_of(JOB.read_text(), f"# {comment}")}


def start_ranks(monitor, launch, fault, steps, *flags):
    monitor.use_cuda()
    monitor.env.update(WORLD_SIZE="3", TORCHELASTIC_RUN_ID="x")
    shutil.copy(JOB, monitor.folder)
    job = [sys.executable, JOB.name, monitor.build_dir, fault, steps]
    if launch == "one":
        return [monitor.start(*flags, "sh", "-c", LAUNCHER, "sh", *job, start_new_session=True)]
    return [
        monitor.start(*flags, *job, before=["env", f"RANK={rank}"], start_new_session=True)
        for rank in range(3)
    ]


def end_all(processes):
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
    return "".join(process.communicate(timeout=WAIT_LIMIT_S)[1] for process in processes)


def findings(report, name):
    return [each for each in report["findings"] if each["id"] == name]


def hang_saying(monitor, words):
    """The finding, once a report on the running job has these words in it."""

    def named():
        process = monitor.start("report", "--json", ".")
        report = json.loads(process.communicate()[0] or '{"findings": []}')
        return [each for each in findings(report, "hang") if words in each["text"]]

    return wait_for(named, "the hang to be reported")[0]


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize(("launch", "flag"), [("one", "--explain"), ("each", "--trace")])
def test_the_rank_that_the_others_wait_for_is_named_with_its_line(monitor, launch, flag):
    monitor.pretend(**SPINNING)
    monitor.env["GPU_MONITOR_RAPID_WINDOWS"] = "400"
    for process in start_ranks(monitor, launch, "slow", 60, flag):
        assert "gpu_monitor:" not in process.communicate(timeout=WAIT_LIMIT_S)[1]
    report = monitor.report(".")
    (found,) = findings(report, "straggler")
    assert (found["rank"], found["location"], found["cause"]) == (2, job_line("late"), "sleeping")
    assert not findings(report, "few_sms")
    (kind,) = report["communication"]["collectives"]
    assert (kind["name"], kind["calls"], kind["bytes"]) == ("all_reduce", 61, 61e6)
    # 1 MB in 2 ms, and an all-reduce of three ranks moves 4/3 of its size over each link.
    assert kind["bus_bytes_per_s"] == pytest.approx(5e8 * 4 / 3, rel=0.25)
    waiting = [each["communication"]["waiting"] for each in report["by_rank"]]
    assert waiting[2] < 0.2 < min(waiting[:2])
    page = monitor.run("report", "--html", "-", ".").stdout
    heat_map = json.loads(re.search(r'json">(\{"quantity":"time in coll.*?)</script>', page)[1])
    assert [row["mark"] for row in heat_map["rows"]] == [None, None, "straggler"]


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize(
    ("launch", "flag", "fault", "words"),
    [
        ("each", "--explain", "late", "rank 2 never reached it, and is in save_log at"),
        ("one", "--trace", "different", "rank 2 waits instead in broadcast 1 at"),
    ],
)
def test_a_hang_is_told_while_it_lasts(monitor, launch, flag, fault, words):
    monitor.pretend(**SPINNING)
    processes = start_ranks(monitor, launch, fault, 5, flag, "--stall", 1)
    waits = "{file}:{line}".format(**job_line("waits"))
    words += " {file}:{line}".format(**job_line(fault))
    try:
        found = hang_saying(monitor, f"ranks 0 and 1 wait in all-reduce 6 at {waits}; {words}")
        folder = next(monitor.folder.glob("*.csv.d"))
        wait_for(lambda: "has only spun" in whole_lines(folder / "events.jsonl"), "the stall")
    finally:
        end_all(processes)
    assert (found["rank"], found["location"]) == (2, job_line(fault))


def test_another_profiler_plugin_is_left_alone(monitor):
    monitor.use_cuda()
    monitor.env["NCCL_PROFILER_PLUGIN"] = "inspector"
    result = monitor.run("--explain", "printenv", "NCCL_PROFILER_PLUGIN")
    assert result.stdout.startswith("inspector\n")
    assert "NCCL's collectives are not recorded" in result.stderr


def mpirun_with(monitor, source):
    if not (shutil.which("mpicc") and shutil.which("mpirun")):
        pytest.skip("Open MPI is not installed")
    shutil.copy(ROOT / "tests/clients" / source, monitor.folder)
    monitor.bare("mpicc", "-g", f"-I{ROOT}/include", source, "-o", "app")
    launch = "mpirun --allow-run-as-root --oversubscribe -n 3 --mca btl self,vader"
    return [*launch.split(), "--mca", "oob_tcp_if_include", "lo", "./app"]


def test_one_recording_of_mpirun_names_the_straggler_from_its_regions(monitor):
    monitor.run(*mpirun_with(monitor, "mpi_client.c"))
    report = monitor.report()
    assert [each["rank"] for each in report["by_rank"]] == [0, 1, 2]
    assert [each["rank"] for each in findings(report, "straggler")] == [1]


def test_a_hang_of_mpi_ranks_is_told_from_their_native_stacks(monitor):
    monitor.pretend(gpus=[IDLE])
    command = mpirun_with(monitor, "mpi_hang.c")
    process = monitor.start("--stall", 0.7, *command, start_new_session=True)
    try:
        found = hang_saying(monitor, "ranks 0 and 1 wait in MPI_Barrier at mpi_hang.c:")
    finally:
        end_all([process])
    source = (monitor.folder / "mpi_hang.c").read_text()
    assert found["location"] == {"file": "mpi_hang.c", "line": line_of(source, "/* late */")}
    assert found["rank"] == 2
