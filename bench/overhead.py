#!/usr/bin/env python3
"""Measures what gpu_monitor costs on a real GPU, beside nvidia-smi and bare NVML calls."""

from __future__ import annotations

import bisect
import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from measuring import Build, Figure, read_rows, run_benchmark, training_loop, two_standard_errors

WINDOW_S = 12
LONG_WINDOW_S = 30  # holds one reading of the energy counter, our rarest query
SETTLING_S = 1.5
STAGGER_S = 0.137  # keeps the tools from calling the driver at the same moments
COPIES = 3  # equal processes differ by up to 15%
DMON = ["nvidia-smi", "dmon", "-i", "0", "--gpm-metrics", "1,2,3,5,10,20,21"]
QUERY = [
    "nvidia-smi",
    "--id=0",
    "--query-gpu=temperature.gpu,power.draw.instant,memory.used,memory.free,memory.total,"
    "utilization.gpu,utilization.memory,clocks.sm,clocks.mem,temperature.memory,"
    "clocks_event_reasons.active",
    "--format=csv",
    "--loop-ms=100",
]


def processes_under(root: int) -> dict[int, str]:
    """`root` and its descendants, with their names."""
    listed = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            head, _, tail = path.read_text().rpartition(") ")
            pid, _, name = head.partition(" (")
            listed[int(pid)] = (int(tail.split()[1]), name)
    found = {root: listed[root][1]}
    while more := {
        pid: name for pid, (parent, name) in listed.items() if parent in found and pid not in found
    }:
        found.update(more)
    return found


def tool_processes(root: int) -> dict[int, str]:
    """Those of the monitoring tool, without its job."""
    ours = ("gpu_monitor", "sigwitness", "nvidia-smi", "bare_nvml")
    return {pid: name for pid, name in processes_under(root).items() if name.startswith(ours)}


def cpu_s(pids: Sequence[int]) -> float:
    # This is the id that clock_getcpuclockid(3) gives, which Python lacks.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def pss_mib(pids: Sequence[int]) -> float:
    rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(map(int, re.findall(r"^Pss:\s+(\d+)", rollups, re.M))) / 1024


@contextlib.contextmanager
def running(
    command: Sequence[str], log: Path, settling_s: float = SETTLING_S
) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, start_new_session=True)
    try:
        time.sleep(settling_s)
        yield process
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def cpu_percent(folder: Path, *commands: Sequence[str], window_s: float = WINDOW_S) -> list[float]:
    """Of one core, for commands that run side by side."""
    with contextlib.ExitStack() as stack:
        started = [
            stack.enter_context(running(command, folder / f"{n}.log", STAGGER_S))
            for n, command in enumerate(commands)
        ]
        time.sleep(2 * SETTLING_S)
        groups = [list(tool_processes(process.pid)) for process in started]
        before = [cpu_s(pids) for pids in groups]
        time.sleep(window_s)
        return [100 * (cpu_s(pids) - start) / window_s for pids, start in zip(groups, before)]


def monitor(build: Build, table: Path, *rest: str) -> list[str]:
    return [build.monitor, "-g", "0", "-o", str(table), *rest]


def against_baselines(build: Build, folder: Path, gpu: str) -> Iterator[Figure]:
    """`gpu` says what the GPU is doing meanwhile."""
    commands = []
    for n in range(COPIES):
        commands += [
            monitor(build, folder / f"all{n}.csv", "--no-stacks", "sleep", "99"),
            [str(build.folder / "bench/bare_nvml")],
            DMON,
            monitor(build, folder / f"basic{n}.csv", "--metrics", "basic", "sleep", "99"),
            QUERY,
        ]
    used = cpu_percent(folder, *commands, window_s=LONG_WINDOW_S)
    tools = len(commands) // COPIES
    ours, floor, dmon, basic, query = (statistics.mean(used[n::tools]) for n in range(tools))
    for name, own, other, most in (
        ("all metrics against a bare loop", ours, floor, 1.15),
        ("all metrics against dmon", ours, dmon, None),
        ("basic against --query-gpu", basic, query, 1.1),
    ):
        yield Figure(f"CPU, {gpu}: {name}", own / other, "x", most, f"{own:.3f}% / {other:.3f}%")


def cpu_cost(build: Build, folder: Path) -> Iterator[Figure]:
    """We work out one costly metric more often while the load changes, so a load matters."""
    yield from against_baselines(build, folder, "idle")
    with running(training_loop(99), folder / "load.log", settling_s=8):
        yield from against_baselines(build, folder, "training")


def large_job(build: Build, folder: Path) -> Iterator[Figure]:
    forty = "for i in $(seq 39); do sleep 99 & done; wait"
    many, one = cpu_percent(
        folder,
        monitor(build, folder / "c.csv", "sh", "-c", forty),
        monitor(build, folder / "d.csv", "sleep", "99"),
    )
    yield Figure("CPU added by a 40-process job", many - one, "%", 1, f"{many:.2f}% - {one:.2f}%")


def memory(build: Build, folder: Path) -> Iterator[Figure]:
    """A row every millisecond stands for a run a hundred times as long."""
    with running(monitor(build, folder / "m.csv", "sleep", "99"), folder / "m.log") as run:
        time.sleep(2)
        pids = list(tool_processes(run.pid))
        yield Figure("memory (PSS) of all our processes", pss_mib(pids), "MiB", 35)
    command = monitor(build, folder / "m.csv", "-i", "1", "sleep", "99")
    with running(command, folder / "m.log") as run:
        time.sleep(3)
        pids = list(tool_processes(run.pid))
        early = pss_mib(pids)
        time.sleep(8)
        yield Figure("its growth over 8,000 rows", pss_mib(pids) - early, "MiB", 0.5)


def added_time(build: Build, folder: Path) -> Iterator[Figure]:
    def wall_ms(command: Sequence[str]) -> float:
        start = time.monotonic()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return 1000 * (time.monotonic() - start)

    added = [
        wall_ms(monitor(build, folder / "w.csv", "-r", "true")) - wall_ms(["true"])
        for _ in range(15)
    ]
    yield Figure(
        "wall time added, with -r",
        statistics.median(added),
        "ms",
        150,
        f"median of 15; worst {max(added):.0f}",
    )
    long_run = wall_ms(monitor(build, folder / "w.csv", "-r", "-i", "1", "sleep", "5"))
    yield Figure("the same after 5,000 rows", long_run - 5000, "ms", 150)


def punctuality(build: Build, folder: Path) -> Iterator[Figure]:
    table = folder / "p.csv"
    build.record(table, training_loop(12))
    rows = [row for row in read_rows(table) if row["index"]]
    late_ms = [int(row["elapsed_time"]) / 1000 - 100 * int(row["index"]) for row in rows]
    basis = f"{len(rows)} rows under PyTorch; median {statistics.median(late_ms):.2f} ms"
    off = 100 * sum(abs(ms) > 2 for ms in late_ms) / len(rows)
    yield Figure("rows more than 2 ms from their time", off, "%", 1, basis)
    drift = statistics.median(late_ms[-30:]) - statistics.median(late_ms[:30])
    yield Figure("drift from the first rows to the last", abs(drift), "ms", 0.5)


def stop_every_other_turn(root: int, suffix: str, turns: int, turn_s: float) -> list[float]:
    """Stops our process whose name has this suffix in the even turns. Returns the turns' edges."""
    (helper,) = (pid for pid, name in tool_processes(root).items() if name.endswith(suffix))
    edges = [time.monotonic()]
    for turn in range(turns):
        os.kill(helper, signal.SIGCONT if turn % 2 else signal.SIGSTOP)
        time.sleep(turn_s)
        edges.append(time.monotonic())
    os.kill(helper, signal.SIGCONT)
    return edges


def losses_percent(progress: Sequence[Sequence[float]], edges: Sequence[float]) -> list[float]:
    """The speed lost in each odd turn, against its neighbours. `progress` has times and counts."""
    times, counts = zip(*progress)

    def count_at(t: float) -> float:
        after = min(max(bisect.bisect(times, t), 1), len(times) - 1)
        share = (t - times[after - 1]) / (times[after] - times[after - 1])
        return float(counts[after - 1] + share * (counts[after] - counts[after - 1]))

    rates = [
        (count_at(end) - count_at(start)) / (end - start) for start, end in zip(edges, edges[1:])
    ]
    mean = statistics.mean(rates[::2])
    return [
        100 * ((rates[on - 1] + rates[on + 1]) / 2 - rates[on]) / mean
        for on in range(1, len(rates) - 1, 2)
    ]


def slowdown(build: Build, folder: Path) -> Iterator[Figure]:
    """Two runs of one program differ by more than 1%, so one run is compared with itself:
    the sampling process is stopped for every other turn. Queries that fall due meanwhile run in
    the next one, so this overstates their share."""
    turns, turn_s = 101, 0.33
    one_core = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    for load in ("launches", "mallocs"):
        command = monitor(build, folder / "s.csv", *one_core, *build.load(load, turns * turn_s + 2))
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            time.sleep(SETTLING_S)
            edges = stop_every_other_turn(process.pid, ":smp", turns, turn_s)
            losses = losses_percent(json.loads(process.communicate()[0])["progress"], edges)
        margin = two_standard_errors(losses)
        basis = f"+- {margin:.2f} (two standard errors)"
        yield Figure(f"slowdown of a loop of {load}", statistics.mean(losses), "%", 1, basis)


CHECKS = (cpu_cost, large_job, memory, added_time, punctuality, slowdown)


if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, CHECKS))
