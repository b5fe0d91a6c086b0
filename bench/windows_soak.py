#!/usr/bin/env python3
"""Whether turning tracing on and off is safe, and whether a job's own profiler still works.

The jobs of loads/soak_job.py run side by side under --explain, with rapid windows. They need
PyTorch and CuPy. SOAK_SECONDS sets the soak's length.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import LOADS, Build, Figure, run_benchmark

WANTED_CYCLES = 1000
# These let two ranks of NCCL share one GPU, if each also has a host id of its own.
NCCL_ON_ONE_GPU = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}


class Job:
    def __init__(
        self, build: Build, table: Path, name: str, seconds: float, window_ms: int, **variables: str
    ) -> None:
        self.table = table
        self.log = table.with_suffix(".log")
        limit = f"{seconds + 20}s"
        monitor = [build.monitor, "--explain", "--strict", "--timeout", limit, "-o", str(table)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*monitor, sys.executable, str(LOADS / "soak_job.py"), name, str(seconds)],
                env={**os.environ, "GPU_MONITOR_RAPID_WINDOWS": str(window_ms), **variables},
                stdout=subprocess.DEVNULL,
                stderr=log,
            )

    def windows(self) -> int:
        events = Path(f"{self.table}.d/events.jsonl").read_text()
        found = re.search(r"opened (\d+) windows", events)
        return int(found[1]) if found else 0

    def outcome(self) -> Figure:
        """A job that crashes, hangs or is never traced fails too."""
        status = self.process.wait()
        printed = re.search(r'\{.*"wrong".*\}', self.log.read_text())
        result = json.loads(printed[0]) if printed else {"wrong": 1}
        opened = self.windows()
        failures = result["wrong"] + (status != 0) + (opened == 0)
        basis = f"status {status}; {opened} windows; {result}"
        return Figure(f"failures of {self.table.stem}", failures, "", 0, basis)


def cycling(build: Build, folder: Path) -> Iterator[Figure]:
    seconds = float(os.environ.get("SOAK_SECONDS", "60"))
    (folder / "store").unlink(missing_ok=True)
    shared = {**NCCL_ON_ONE_GPU, "STORE": f"file://{folder.resolve()}/store"}
    jobs = [
        Job(build, folder / f"nccl_{n}.csv", "nccl", seconds, 40, RANK=n, NCCL_HOSTID=n, **shared)
        for n in "01"
    ]
    jobs += [Job(build, folder / f"{n}.csv", n, seconds, 40) for n in ("graphs", "threads")]
    yield from (job.outcome() for job in jobs)
    cycles = sum(job.windows() for job in jobs)
    missing = max(WANTED_CYCLES - cycles, 0)
    yield Figure(f"cycles short of {WANTED_CYCLES:,}", missing, "", 0, f"{cycles} were made")


def giving_way(build: Build, folder: Path) -> Iterator[Figure]:
    """Windows of 1.5 s begin at multiples of 3 s, so the profiler starts in one or between two."""
    jobs = [
        Job(build, folder / "profiler_in_window.csv", "profiled", 4, 1500, PHASE="0.3"),
        Job(build, folder / "profiler_between.csv", "profiled", 4, 1500, PHASE="2.1"),
        Job(build, folder / "handshake.csv", "handshake", 8, 100),
    ]
    yield from (job.outcome() for job in jobs)


def resuming(build: Build, folder: Path) -> Iterator[Figure]:
    """CUPTI can lose track for good if it is switched while a thread is in one of its calls."""
    for flags in (["--explain"], ["--explain", "--memory"]):
        load = build.load("launches", 2.5)
        tables = [folder / f"resumed{flags[-1]}.{n}.csv" for n in range(2)]
        reports = [build.record(table, load, *flags).report for table in tables]
        lost = sum(not (each["steady"] or {}).get("step") for each in reports)
        yield Figure(f"runs with no step, {' '.join(flags)}", lost, "", 0, f"of {len(reports)}")


CHECKS = [cycling, giving_way, resuming]

if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, CHECKS))
