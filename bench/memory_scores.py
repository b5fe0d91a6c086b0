"""Records the jobs of bench/jobs/memory with --memory, and scores what is said of them.

A job marks the line to blame with `planted: CASE`. One that fails elsewhere may mark that line with
`fails here`. A healthy one leaves what its framework measured in truth.json.
"""

from __future__ import annotations

import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from job_runs import JOBS, Runner, truth_of, within
from measuring import Build, Figure

SUFFIX = ".memory"  # ends the name of a recording


@dataclass(frozen=True)
class MemoryJob:
    name: str
    file: str
    case: str | None = None  # of the failure that ends it
    arguments: tuple[str, ...] = ()
    flags: tuple[str, ...] = ("--memory",)
    variables: dict[str, str] = field(default_factory=dict)
    is_timed: bool = False  # against a run with no recorder

    def marked(self, marker: str) -> dict[str, Any] | None:
        lines = (JOBS / "memory" / self.file).read_text().splitlines()
        numbers = (n for n, text in enumerate(lines, 1) if text.endswith(marker))
        return next(({"file": self.file, "line": n} for n in numbers), None)


EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
# Those that try the most come first, in case the time runs out.
MEMORY_JOBS = {
    job.name: job
    for job in [
        MemoryJob("training", "healthy.py", arguments=("training", "--measure"), is_timed=True),
        MemoryJob("solver_leak", "solver.cu", "leak", ("leak",)),
        MemoryJob("solver_request", "solver.cu", "huge_request", ("huge_request",)),
        MemoryJob("jax", "pools.py", arguments=("jax",)),
        MemoryJob("cupy", "pools.py", arguments=("cupy",)),
        MemoryJob("large_model", "large_model.py", "too_much"),
        MemoryJob("fragments", "fragments.py", "fragmentation"),
        MemoryJob("neighbour", "neighbour.py", "other_process"),
        MemoryJob("kept_graphs", "kept_graphs.py", "leak"),
        MemoryJob("kept_outputs", "kept_outputs.py", "leak", variables=EXPANDABLE),
        MemoryJob("broadcast", "broadcast.py", "huge_request"),
        MemoryJob("large_batch", "large_batch.py", "too_much"),
        MemoryJob("cupy_outer", "cupy_outer.py", "huge_request"),
        MemoryJob("caught", "caught.py"),
        MemoryJob("varied", "healthy.py", arguments=("varied",), flags=("--memory", "--explain")),
        MemoryJob("launches", "healthy.py", arguments=("launches",), is_timed=True),
        MemoryJob("slow_leak", "slow_leak.py"),
        MemoryJob("fraction", "fraction.py", "limit"),
        MemoryJob("jax_no_flag", "pools.py", arguments=("jax",), flags=()),
        MemoryJob("forgotten_hook", "forgotten_hook.py", "leak"),
        MemoryJob("cached_propagator", "cached_propagator.py", "leak"),
        MemoryJob("timestamp_bins", "timestamp_bins.py", "huge_request"),
        MemoryJob("adam_moments", "adam_moments.py", "too_much"),
        MemoryJob("two_scans", "two_scans.py", "fragmentation"),
    ]
}


def record(build: Build, runner: Runner, job: MemoryJob, table: Path) -> None:
    """Leaves NAME.csv, NAME.log and NAME.truth.json."""
    command = [*runner.command(f"memory/{job.file}"), *job.arguments]
    variables = {
        "PYTHONPATH": f".:{JOBS.parent.parent / 'python'}",
        "GPU_MONITOR_LIBRARY": str(build.folder / "libgpu_monitor.so.1"),
        "NCCL_SOCKET_IFNAME": "lo",
        **job.variables,
    }

    def truth_from(words: Sequence[str], log: Path) -> Any:
        with runner.started(words, log, **variables) as run:
            status = run.process.wait()
            return {
                "status": status,
                **(run.result() if (run.folder / "truth.json").exists() else {}),
            }

    with ExitStack() as stack:
        if job.case == "other_process":
            hold = [*runner.command("solver.cu"), "hold"]
            pipe = subprocess.PIPE
            holder = stack.enter_context(subprocess.Popen(hold, stdin=pipe, stdout=pipe))
            assert holder.stdout is not None
            holder.stdout.readline()
        recorder = [build.monitor, "-r", *job.flags, "-o", str(table), "--timeout", "40s", "--"]
        truth = truth_from([*recorder, *command], table.with_suffix(".log"))
    if job.is_timed:
        truth["bare"] = truth_from(["timeout", "40", *command], table.with_suffix(".bare.log"))
    table.with_suffix(".truth.json").write_text(json.dumps(truth) + "\n")


def recordings(
    build: Build, folder: Path, jobs: Sequence[MemoryJob], budget_s: float = math.inf
) -> Iterator[Path]:
    deadline_s = time.monotonic() + budget_s
    with tempfile.TemporaryDirectory() as cache:
        runner = Runner(Path(cache))
        imports = [[sys.executable, "-c", f"import {name}"] for name in ("torch", "jax", "cupy")]
        runner.run_together([runner.preparation("memory/solver.cu"), *imports])
        for job in within(deadline_s, jobs):
            table = folder.resolve() / f"{job.name}{SUFFIX}.csv"
            record(build, runner, job, table)
            yield table


def place_in(holder: Any) -> dict[str, Any] | None:
    place = holder.get("location")
    return place and {"file": Path(place["file"]).name, "line": place["line"]}


def judge_failure(job: MemoryJob, report: Any) -> tuple[bool, bool, str]:
    """Whether the case and the line are right, whether either is wrong, and what was said."""
    findings = [each for each in report["findings"] if each["id"] == "out_of_memory"]
    failures = (report["memory"] or {}).get("failed_allocations", [])
    if not findings or not failures:
        return job.case is None, False, "no failure was blamed"
    case, line = failures[-1]["case"], place_in(findings[0])
    planted, asked = job.marked(f"planted: {job.case}"), job.marked("fails here")
    claims = [(None if case == "unclear" else case, job.case), (line, planted)]
    claims += [(place_in(failures[-1]), asked)] if asked else []
    is_wrong = job.case is None or any(said and said != true for said, true in claims)
    return all(said == true for said, true in claims), is_wrong, f"{case} at {line}"


def error(name: str, said: float | None, true: float, most: float | None) -> Figure:
    percent = math.inf if said is None else 100 * abs(said / true - 1)
    return Figure(name, percent, "%", most, f"{said} against {true}")


def unexplained_share(account: Any) -> float:
    rest = sum(each["bytes"] for each in account["by_owner"] if each["kind"] == "unexplained")
    return float(100 * abs(rest) / account["used_bytes"]) if account["used_bytes"] else math.inf


def healthy_figures(job: MemoryJob, truth: Any, report: Any) -> Iterator[Figure]:
    memory = report["memory"] or {}
    if not job.flags:
        missed = report["gpus"][0]["preallocated"] is None
        yield Figure(f"{job.name}: pools that were missed", missed, "", 0)
        return
    yield error(f"{job.name}: live peak", memory.get("peak_bytes"), truth["peak_bytes"], 1)
    if true := truth.get("region_peak_bytes"):
        peaks = {each["name"]: each["peak_bytes"] for each in memory.get("regions", [])}
        yield error(f"{job.name}: a region's peak", peaks.get("evaluation"), true, 1)
        if bare := truth.get("bare", {}).get("measured_peak_bytes"):
            yield error(f"{job.name}: measure(), alone", bare, true, 1)
        if "measured_peak_bytes" in truth:
            yield error(f"{job.name}: measure()", truth["measured_peak_bytes"], true, 1)
    if job.is_timed:
        most = 3 if job.name == "training" else None
        slowdown = 100 * (truth["step_s"] / truth["bare"]["step_s"] - 1)
        yield Figure(
            f"{job.name}: slowdown", slowdown, "%", most, f"of {truth['bare']['step_s']:.4f} s"
        )
    leaks = [each for each in report["findings"] if each["id"] == "memory_growth"]
    planted = job.marked("planted: leak")
    is_right = [place_in(each) for each in leaks] == ([planted] if planted else [])
    yield Figure(f"{job.name}: mistakes about leaks", not is_right, "", 0)
    if planted and leaks:
        said = leaks[0]["evidence"].get("full_in_s")
        yield error(f"{job.name}: when the card is full", said, truth["full_in_s"], 15)


def figures(build: Build, tables: Iterable[Path]) -> Iterator[Figure]:
    planted: list[bool] = []
    wrong = 0
    for table in tables:
        job = MEMORY_JOBS[table.stem.removesuffix(SUFFIX)]
        try:
            truth = truth_of(table)
            report = json.loads(subprocess.check_output([build.monitor, "report", "--json", table]))
            is_right, is_wrong, said = judge_failure(job, report)
            wrong += is_wrong
            planted += [is_right] if job.case else []
            if job.case or truth["status"] != 0:
                yield Figure(f"{job.name}: mistakes", not is_right, "", None, said)
            if job.case is None and job.name != "caught":
                yield from healthy_figures(job, truth, report)
        except (OSError, KeyError, subprocess.CalledProcessError) as failure:
            yield Figure(f"{job.name}: failures", 1, "", 0, f"see its log: {failure!r}")
            continue
        if memory := report["memory"]:
            account = (memory["failed_allocations"] or [memory])[-1]
            size = sum(path.stat().st_size for path in Path(f"{table}.d").glob("memory*"))
            basis = f"of {account['used_bytes'] / 1e9:.2f} GB; its files take {size / 1e3:.0f} kB"
            yield Figure(f"{job.name}: unexplained", unexplained_share(account), "%", 5, basis)
    if planted:
        missed = 100 * planted.count(False) / len(planted)
        yield Figure("planted failures that were missed", missed, "%", 10, f"of {len(planted)}")
    yield Figure("jobs with a wrong case or line", wrong, "", 0)


def memory_failures(build: Build, folder: Path) -> Iterator[Figure]:
    return figures(build, recordings(build, folder, list(MEMORY_JOBS.values())))
