#!/usr/bin/env python3
"""Measures what --explain costs three jobs over a minute each, beside torch.profiler.

A job times its own steps, so those in the windows are compared with their neighbours outside.
Copies of it with and without a recorder then take turns on the GPU, which shows whether the steps
outside were slowed too. Run one after the other, they would differ by more than that.
"""

from __future__ import annotations

import contextlib
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from job_runs import Runner, read_lines, start_of
from measuring import Build, Check, Figure, run_benchmark
from overhead import cpu_s, tool_processes
from step_times import StepTimes, median_step_s, windows_of

LOOP_S = 60
UNMONITORED_S = 3
TAKING_TURNS_S = 20
PAIRS = 2
MAX_SLOWDOWN = {"training": 1, "decoding": 5, "tiny_graph": 5}  # percent


def cpu_percent_until_end(recorder: subprocess.Popen[bytes]) -> float:
    """Of one core, for all our processes, from their start until the last look at them."""
    start_s = looked_s = time.monotonic()
    used_s: dict[int, float] = {}
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            recorder.wait(1)
            return 100 * sum(used_s.values()) / (looked_s - start_s)
        with contextlib.suppress(OSError, KeyError):  # a process has just ended
            used_s.update({pid: cpu_s([pid]) for pid in tool_processes(recorder.pid)})
            looked_s = time.monotonic()


def measure(build: Build, runner: Runner, file: str, table: Path) -> dict[str, Any]:
    """The unmonitored run does its imports beside the monitored one's, and then waits."""
    command = runner.command(file)
    plain = [*command, "--wait", "--profile", "--seconds", str(UNMONITORED_S)]
    recorded = [build.monitor, "--explain", "-r", "-o", str(table), "--timeout", f"{2 * LOOP_S}s"]
    recorded += ["--", *command, "--seconds", str(LOOP_S)]
    with runner.started(plain, table.with_suffix(".plain.log")) as unmonitored:
        with runner.started(recorded, table.with_suffix(".log")) as run:
            seen: dict[str, Any] = {"launched_s": time.monotonic()}
            seen["cpu_percent"] = cpu_percent_until_end(run.process)
            seen["reported_s"] = time.monotonic()
            seen["monitored"] = run.result()
        with contextlib.suppress(subprocess.TimeoutExpired):
            unmonitored.release(25)
        seen["unmonitored"] = unmonitored.result()
        with contextlib.suppress(FileNotFoundError):
            seen["profiled"] = unmonitored.result("profile.json")
    table.with_suffix(".cost.json").write_text(json.dumps(seen) + "\n")
    return seen


def slowdowns_between_windows(build: Build, runner: Runner, file: str, stem: Path) -> list[float]:
    """In percent, for each pair of a copy with a recorder and one without."""
    plain = [*runner.command(file), "--seconds", str(TAKING_TURNS_S)]
    plain += ["--share", str(stem.with_suffix(".lock"))]
    tables = [stem.with_suffix(f".turns{n}.csv") for n in range(PAIRS)]
    with contextlib.ExitStack() as stack:
        runs = [
            stack.enter_context(runner.started([*front, *plain], table.with_suffix(log)))
            for table in tables
            for front, log in (
                ([build.monitor, "--explain", "-o", str(table)], ".log"),
                ([], ".plain.log"),
            )
        ]
        for run in runs:
            run.process.wait()
        truths = [run.result() for run in runs]
    slowdowns = []
    for table, recorded, unrecorded in zip(tables, truths[::2], truths[1::2]):
        outside_s = statistics.median(StepTimes(recorded, windows_of(table)).untraced_steps_s())
        slowdowns.append(100 * (outside_s / median_step_s(unrecorded) - 1))
    return slowdowns


def slowdown_figures(name: str, steps: StepTimes, between: list[float]) -> Iterator[Figure]:
    losses = steps.losses_s()
    most = MAX_SLOWDOWN[name]
    if len(losses) < 2:
        yield Figure(f"{name}: slowdown", math.inf, "%", most, f"only {len(losses)} windows")
        return
    inside, outside = 100 * steps.slowdown(), statistics.mean(between)
    margin = 200 * statistics.stdev(losses) * len(losses) ** 0.5 / steps.total_s
    basis = f"+- {margin:.2f} (two standard errors); {len(losses)} windows"
    yield Figure(f"{name}: slowdown by the windows", inside, "%", None, basis)
    basis = "the mean of " + " and ".join(f"{each:.2f}" for each in between)
    yield Figure(f"{name}: slowdown between them", outside, "%", None, basis)
    yield Figure(f"{name}: slowdown", inside + outside, "%", most)


def recorder_figures(name: str, seen: dict[str, Any], table: Path) -> Iterator[Figure]:
    before_s = start_of(table) - seen["launched_s"]
    with_s, without_s = (
        seen[run]["start_s"] - seen[run]["imported_s"] for run in ("monitored", "unmonitored")
    )
    basis = f"{before_s:.2f} s before the job; then {with_s:.2f} s against {without_s:.2f} s"
    yield Figure(f"{name}: set-up", before_s + with_s - without_s, "s", None, basis)
    yield Figure(f"{name}: our CPU", seen["cpu_percent"], "%", 15, "of a core")
    size = sum(file.stat().st_size for file in [table, *Path(f"{table}.d").iterdir()])
    yield Figure(f"{name}: the whole recording", size / 1e6, "MB", 10)
    ended_s = start_of(table) + read_lines(table, "run.jsonl")[-1]["elapsed_s"]
    yield Figure(f"{name}: from its end to the report", seen["reported_s"] - ended_s, "s", 2)


def profiler_figures(name: str, seen: dict[str, Any]) -> Iterator[Figure]:
    if "profiled" not in seen:
        yield Figure(f"{name}: failures of torch.profiler", 1, "", None, "see its log")
        return
    profiled, plain = seen["profiled"], seen["unmonitored"]
    ratio = statistics.median(profiled["turns_s"]) / statistics.median(plain["turns_s"])
    profiled_s = sum(profiled["turns_s"])
    basis = f"for a profile of {profiled_s:.2f} s, with stacks"
    yield Figure(f"{name}: torch.profiler's slowdown", 100 * (ratio - 1), "%", None, basis)
    yield Figure(f"{name}: torch.profiler's trace", profiled["bytes"] / 1e6, "MB", None, basis)
    yield Figure(f"{name}: torch.profiler's export", profiled["export_s"], "s", None, basis)


def cost_of(name: str) -> Check:
    def check(build: Build, folder: Path) -> Iterator[Figure]:
        table = folder.resolve() / f"{name}.csv"
        with tempfile.TemporaryDirectory() as cache:
            runner = Runner(Path(cache))
            runner.run_together([runner.preparation(f"{name}.py")])
            try:
                seen = measure(build, runner, f"{name}.py", table)
                between = slowdowns_between_windows(build, runner, f"{name}.py", table)
            except FileNotFoundError as error:
                yield Figure(f"failures of {name}", 1, "", 0, f"see its logs: {error}")
                return
        yield from slowdown_figures(name, StepTimes(seen["monitored"], windows_of(table)), between)
        yield from recorder_figures(name, seen, table)
        yield from profiler_figures(name, seen)

    check.__name__ = name
    return check


CHECKS = [cost_of(name) for name in MAX_SLOWDOWN]

if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, CHECKS))
