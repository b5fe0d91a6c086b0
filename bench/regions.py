#!/usr/bin/env python3
"""Measures the error in regions' energy on a real GPU, and what a region's edge costs."""

from __future__ import annotations

import bisect
import csv
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import Build, Figure, Recording, run_benchmark

REPEATS = 12
MAX_ERROR_PERCENT = {"full:50": 8, "full:200": 2, "full:2000": 0.5}


@dataclass(frozen=True)
class Trace:
    """Bursts, with what the card's sensors said meanwhile. Times are on one clock."""

    bursts: Sequence[tuple[str, float, float]]  # name, start and end; the name is KIND#NUMBER
    counter: Sequence[tuple[float, float]]  # each change, in joules
    power: Sequence[tuple[float, float]]

    def counter_at(self, time: float) -> tuple[float, float]:
        """Its last change up to then."""
        return self.counter[bisect.bisect([t for t, _ in self.counter], time) - 1]

    def reference_j(self, start: float, end: float) -> float:
        """The counter's rise over whole updates around an isolated burst, less the idle draw."""
        times = [t for t, _ in self.counter]
        t0, j0 = self.counter_at(start)
        t1, j1 = self.counter[bisect.bisect(times, end + 0.1)]
        before = statistics.median(w for t, w in self.power if start - 0.2 < t < start)
        after = statistics.median(w for t, w in self.power if end + 0.1 < t < end + 0.3)
        return j1 - j0 - before * (start - t0) - after * (t1 - end)


def counter_error(trace: Trace, kind: str, reference_j: float) -> float:
    """The baseline: the mean error of reading the counter at both ends of a burst."""
    rises = [
        trace.counter_at(end)[1] - trace.counter_at(start)[1]
        for name, start, end in trace.bursts
        if name.startswith(f"{kind}#")
    ]
    return statistics.mean(abs(rise / reference_j - 1) for rise in rises)


def isolated_figures(trace: Trace, regions: Sequence[dict[str, Any]]) -> Iterator[Figure]:
    """Single references scatter, so each burst is held against the mean of its equals."""
    by_name = {region["name"]: region for region in regions}
    kinds = defaultdict(list)
    for name, start, end in trace.bursts:
        kinds[name.partition("#")[0]].append((by_name[name], trace.reference_j(start, end)))
    uncovered = 0
    for kind, pairs in kinds.items():
        reference = statistics.mean(joules for _, joules in pairs)
        errors = [region["energy_j"] - reference for region, _ in pairs]
        stated = [region["energy_error_j"] for region, _ in pairs]
        uncovered += sum(abs(error) > bound for error, bound in zip(errors, stated))
        yield Figure(
            f"energy of a burst, {kind} ms: mean error",
            100 * statistics.mean(map(abs, errors)) / reference,
            "%",
            MAX_ERROR_PERCENT.get(kind),
            f"{len(pairs)} of {reference:.1f} J; bias {statistics.mean(errors) / reference:+.1%}, "
            f"stated {statistics.mean(stated) / reference:.1%}; "
            f"the counter at both ends {counter_error(trace, kind, reference):.1%}",
        )
    share = 100 * uncovered / len(trace.bursts)
    yield Figure("references outside the stated error", share, "%", 10, f"{uncovered} bursts")


def record_bursts(build: Build, table: Path, steps: Sequence[str]) -> tuple[Trace, Recording]:
    run = build.record(table, [str(build.folder / "bench/bursts"), "idle:1500", *steps])
    Path(f"{table}.json").write_text(json.dumps(run.printed))
    with Path(f"{table}.d/power.csv").open() as file:
        start_s = run.start_s
        power = [(start_s + int(t) / 1e6, float(w)) for t, _, w in list(csv.reader(file))[1:]]
    return Trace(run.printed["bursts"], run.printed["counter"], power), run


def isolated_bursts(build: Build, folder: Path) -> Iterator[Figure]:
    # The pauses are no multiple of either sensor's period, so that every phase is met.
    pauses = {5: 437, 20: 437, 50: 437, 200: 537, 2000: 1013}
    steps = [s for ms, idle in pauses.items() for s in [f"full:{ms}", f"idle:{idle}"] * REPEATS]
    trace, run = record_bursts(build, folder / "isolated.csv", steps)
    yield from isolated_figures(trace, run.report["regions"])


def back_to_back(build: Build, folder: Path) -> Iterator[Figure]:
    """Nothing can measure these apart, so each kind is held against the same burst in isolation."""
    kinds = ["full:200", "half:200"]
    alone = [step for kind in kinds for step in (kind, "idle:537")] * REPEATS
    steps = [*alone, *(kinds * 2 + ["idle:1013"]) * REPEATS]
    trace, run = record_bursts(build, folder / "back_to_back.csv", steps)
    energy = {region["name"]: region["energy_j"] for region in run.report["regions"]}
    isolated, joined = trace.bursts[: 2 * REPEATS], trace.bursts[2 * REPEATS :]
    for kind in kinds:
        reference = statistics.mean(trace.reference_j(*b[1:]) for b in isolated if kind in b[0])
        errors = [abs(energy[name] / reference - 1) for name, *_ in joined if kind in name]
        basis = f"{len(errors)} of {reference:.1f} J; worst {max(errors):.1%}"
        yield Figure(
            f"back to back, {kind} ms: mean error", 100 * statistics.mean(errors), "%", 5, basis
        )
    whole = sum(trace.reference_j(a[1], b[2]) for a, b in zip(joined[::4], joined[3::4]))
    parts = sum(energy[name] for name, *_ in joined)
    basis = f"{parts:.0f} J against the counter's {whole:.0f} J"
    yield Figure("their sum against the whole", 100 * abs(parts / whole - 1), "%", 1, basis)


def sender(build: Build, threads: int, seconds: int) -> list[str]:
    return [str(build.folder / "bench/edge_cost"), str(threads), "500000", str(seconds)]


def unmonitored_edge(build: Build, folder: Path) -> Iterator[Figure]:
    alone = json.loads(subprocess.check_output(sender(build, 1, 1)))
    yield Figure("an edge, unmonitored", alone["median_ns"], "ns", 5)


def edge_cost(build: Build, folder: Path) -> Iterator[Figure]:
    for threads in (1, 8):
        run = build.record(folder / "edges.csv", sender(build, threads, 5))
        yield Figure(f"an edge, monitored, {threads} sending", run.printed["median_ns"], "ns", 100)
    sent = run.printed["passes"]
    (region,) = run.report["regions"]
    lost = sent - region["count"] + region["unfinished"]
    yield Figure("passes lost at 500,000 edges a second", lost, "", 0, f"of {sent}")


CHECKS = (isolated_bursts, back_to_back, unmonitored_edge, edge_cost)


if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, CHECKS))
