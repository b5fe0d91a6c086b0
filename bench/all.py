#!/usr/bin/env python3
"""Every speed and accuracy figure, beside its target and its baseline from the same run.

The figures come in sections that should each take under ten minutes, and --only picks some.
Without a GPU, it gives the sections that need none.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import accuracy
import depth
import diagnosis
import explain_cost
import findings
import kernels
import memory_scores
import overhead
import profiles
import ranks
import ranks_scale
import regions
import scale
import stacks
import windows_soak
from measuring import Build, Check, Figure, run_benchmark


def comparing(build: Build, folder: Path) -> Iterator[Figure]:
    """The unit tests' simulations, which record their rates."""
    saved = folder / "simulations.json"
    tests = [
        str(build.folder / "tests/unit_tests"),
        "--gtest_filter=compare.*",
        f"--gtest_output=json:{saved}",
    ]
    subprocess.run(tests, stdout=subprocess.DEVNULL, check=False)
    for case in json.loads(saved.read_text())["testsuites"][0]["testsuite"]:
        for key, share in case.items():
            if key.startswith("share "):
                most = 10 if "missed" in key else 6.5
                yield Figure(f"compare: {key}", 100 * float(share), "%", most, "of 2,000")


def section(name: str, checks: Sequence[Check]) -> Check:
    """One check that runs these under a heading, and then gives their time."""

    def run(build: Build, folder: Path) -> Iterator[Figure]:
        print(f"\n{name}", flush=True)
        began = time.monotonic()
        for check in checks:
            yield from check(build, folder)
        yield Figure(f"the section {name}", (time.monotonic() - began) / 60, "min", 10)

    run.__name__ = name
    return run


WITH_A_GPU = [
    section("cost", [*overhead.CHECKS, *stacks.CHECKS]),
    section(
        "accuracy",
        [*accuracy.CHECKS, regions.isolated_bursts, regions.back_to_back, regions.edge_cost],
    ),
    section("findings", [findings.known_loads]),
    section("diagnosis", [diagnosis.planted_faults]),
    section("explain", [diagnosis.explained_faults]),
    section("explain_cost", explain_cost.CHECKS),
    section("kernels", [*kernels.CHECKS, *windows_soak.CHECKS]),
    section("memory", [memory_scores.memory_failures]),
    section("tracing", [depth.launch_cost, depth.training_cost]),
    section(
        "counters", [depth.counted_bytes, depth.short_burst, depth.counter_cost, depth.five_minutes]
    ),
    section("ranks", ranks.CHECKS),
]
WITHOUT_ONE = [
    section("simulated", [regions.unmonitored_edge, comparing, *ranks_scale.CHECKS]),
    section("scale", scale.CHECKS),
    section("profiles", profiles.CHECKS),
]

if __name__ == "__main__":
    has_gpu = shutil.which("nvidia-smi") is not None
    if not has_gpu:
        print("There is no nvidia-smi here, so the sections that need a GPU are left out.")
    sections = [*WITH_A_GPU, *WITHOUT_ONE] if has_gpu else WITHOUT_ONE
    sys.exit(run_benchmark(__doc__, sections, needs_gpu=has_gpu))
