#!/usr/bin/env python3
"""Measures the cost and accuracy of --trace and --counters on a real GPU."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from measuring import Build, Figure, read_rows, run_benchmark, training_loop, two_standard_errors
from overhead import cpu_percent, monitor


def in_turns(rounds: int, *measures: Callable[[], float]) -> list[list[float]]:
    """Each one's results. Every other round runs backwards, so that drift favours none."""
    results: list[list[float]] = [[] for _ in measures]
    for turn in range(rounds):
        for measure, values in list(zip(measures, results))[:: -1 if turn % 2 else 1]:
            values.append(measure())
    return results


def ratio_figure(
    name: str, values: Sequence[float], baseline: Sequence[float], most: float | None, basis: str
) -> Figure:
    ratios = [value / base for value, base in zip(values, baseline)]
    doubt = two_standard_errors(ratios)
    return Figure(name, statistics.mean(ratios), "x", most, f"± {doubt:.3f}; {basis}")


def with_bare_client(build: Build, command: Sequence[str]) -> list[str]:
    """The driver says nothing about a library that is not there."""
    client = (build.folder / "bench/libbare_cupti.so").resolve(strict=True)
    return ["env", f"CUDA_INJECTION64_PATH={client}", *command]


def launch_us(command: Sequence[str]) -> float:
    """The median over the run's 20 ms steps, which a stray pause does not move."""
    marks = json.loads(subprocess.check_output(command))["progress"]
    return (
        float(statistics.median((b[0] - a[0]) / (b[1] - a[1]) for a, b in zip(marks, marks[1:])))
        * 1e3
    )


def launch_cost(build: Build, folder: Path) -> Iterator[Figure]:
    load = build.load("launches", 0.4)
    ours, bare = in_turns(
        40,
        lambda: launch_us(monitor(build, folder / "launches.csv", "--trace", *load)),
        lambda: launch_us(with_bare_client(build, load)),
    )
    basis = (
        f"{statistics.mean(ours):.2f} us against {statistics.mean(bare):.2f}; "
        f"untraced {launch_us(load):.2f}"
    )
    yield ratio_figure("a launch, against a bare CUPTI client", ours, bare, 1.05, basis)


def training_cost(build: Build, folder: Path) -> Iterator[Figure]:
    def step_ms(command: Sequence[str], *options: str) -> float:
        printed = build.record(folder / "training.csv", command, *options).printed
        return float(1e3 * (printed["end_s"] - printed["start_s"]) / printed["steps"])

    loop = training_loop(5)
    ours, plain, bare = in_turns(
        4,
        lambda: step_ms(loop, "--trace"),
        lambda: step_ms(loop),
        lambda: step_ms(with_bare_client(build, loop)),
    )
    basis = f"{statistics.mean(plain):.1f} ms a step, untraced"
    yield ratio_figure("a PyTorch step, traced", ours, plain, 1.02, basis)
    yield ratio_figure("the same under a bare CUPTI client", bare, plain, None, basis)


def counted_bytes(build: Build, folder: Path) -> Iterator[Figure]:
    for hz in (1000, 10_000):
        table = folder / f"dram{hz}.csv"
        run = build.record(table, build.load("dram", 2), f"--counters={hz}")
        start_us, end_us = ((run.printed[key] - run.start_s) * 1e6 for key in ("start_s", "end_s"))
        rows = [
            row
            for row in read_rows(Path(f"{table}.d/counters.csv"))
            if start_us < int(row["elapsed_time"]) <= end_us
        ]
        counted = sum(
            float(row["dram_read_bytes"]) + float(row["dram_write_bytes"]) for row in rows
        )
        expected = run.printed["value"] * (end_us - start_us) / 1e6
        basis = f"{len(rows) / (end_us - start_us) * 1e6:.0f} samples a second"
        yield Figure(
            f"error in DRAM bytes at {hz} Hz", 100 * abs(counted / expected - 1), "%", 1, basis
        )


def short_burst(build: Build, folder: Path) -> Iterator[Figure]:
    table = folder / "burst.csv"
    run = build.record(
        table,
        [str(build.folder / "bench/bursts"), "idle:300", "full:5", "idle:300"],
        "--counters",
        "--trace",
    )
    start_us = (run.printed["bursts"][0][1] - run.start_s) * 1e6
    rows = [
        row
        for row in read_rows(Path(f"{table}.d/counters.csv"))
        if abs(int(row["elapsed_time"]) - start_us) < 1e5
    ]
    seen_ms = sum(float(row["sm_active"]) * int(row["duration_ns"]) for row in rows) / 1e6
    first_us = next(int(row["elapsed_time"]) for row in rows if float(row["sm_active"]) > 0.5)
    basis = f"{seen_ms:.2f} ms seen, from {(first_us - start_us) / 1e3:.1f} ms after its launch"
    yield Figure("error in a 5 ms burst's length", abs(seen_ms - 5), "ms", 0.5, basis)


def counter_cost(build: Build, folder: Path) -> Iterator[Figure]:
    for hz, most in ((1000, 5), (10_000, None)):
        counting, plain = cpu_percent(
            folder,
            monitor(build, folder / "a.csv", f"--counters={hz}", "sleep", "99"),
            monitor(build, folder / "b.csv", "sleep", "99"),
        )
        yield Figure(
            f"CPU added by counters at {hz} Hz",
            counting - plain,
            "%",
            most,
            f"{counting:.2f}% - {plain:.2f}%",
        )


def five_minutes(build: Build, folder: Path) -> Iterator[Figure]:
    report = build.record(
        folder / "long.csv", ["sh", "-c", "sleep 300; echo {}"], "--counters"
    ).report
    counters = report["gpus"][0]["counters"]
    gaps = [event for event in report["events"] if "counters" in event["text"]]
    yield Figure(
        "gaps in 5 minutes of counters",
        len(gaps),
        "",
        0,
        f"they cover {counters['covered_s']:.3f} of {report['elapsed_s']:.3f} s",
    )


CHECKS = (launch_cost, training_cost, counted_bytes, short_burst, counter_cost, five_minutes)


if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, CHECKS))
