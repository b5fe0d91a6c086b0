"""The jobs that time their own steps, what --explain should say of each, and recording them.

A comment in a job marks a line: `stall: CAUSE` or `too short: CAUSE` for the fault, `minor: CAUSE`
for one that leaves the GPU idle only briefly, and `hidden` for host work that the queue hides.
"""

from __future__ import annotations

import contextlib
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from job_runs import JOBS, Runner
from measuring import Build

MARKER = re.compile(r"  (?:#|//) (stall|too short|minor|hidden)(?:: (.+))?$")
TWIN_S = 1.5

HOST_SIDE = ("host_bound", "launch_bound", "pageable_copies", "pcie_bound")
SMALL_KERNELS = ("few_sms", "low_occupancy")
FP32, UNFUSED = "no_tensor_cores", "unfused_kernels"
# A job's truth cannot refute these, so they are never counted as wrong.
UNJUDGED = ("idle", "throttled", "kernel_bound", "compute_bound", "dram_bound")


@dataclass(frozen=True)
class TimedJob:
    file: str
    first: tuple[str, ...]  # the first finding must have one of these ids
    also: tuple[str, ...] = ()  # other ids that are true of it
    has_twin: bool = True

    @property
    def name(self) -> str:
        return Path(self.file).stem

    def marked_lines(self) -> list[dict[str, object]]:
        return [
            {
                "line": number,
                "kind": "stall" if marker[1] == "too short" else marker[1],
                "causes": marker[2].split(" or ") if marker[2] else [],
            }
            for number, text in enumerate((JOBS / self.file).read_text().splitlines(), 1)
            if (marker := MARKER.search(text))
        ]


# Those that test the most come first, in case the time runs out.
TIMED_JOBS = (
    TimedJob("several_stalls.py", ("host_bound",), (UNFUSED,)),
    TimedJob("training.py", ("kernel_bound", "compute_bound", UNFUSED), has_twin=False),
    TimedJob("host_forcing.cu", ("host_bound",)),
    TimedJob("tiny_graph.py", (UNFUSED, *SMALL_KERNELS)),
    TimedJob("gradient_norms.py", ("host_bound",), ("launch_bound", UNFUSED)),
    TimedJob("decoding.py", ("launch_bound",), ("host_bound", UNFUSED, *SMALL_KERNELS)),
    TimedJob("residual_check.cu", ("host_bound",), ("launch_bound",)),
    TimedJob("pageable_batches.py", ("pageable_copies",), ("pcie_bound", "host_bound")),
    TimedJob("fp32_products.py", (FP32,)),
    TimedJob("unfused.py", (UNFUSED,)),
    TimedJob("few_blocks.cu", ("few_sms",), ("low_occupancy",)),
    TimedJob("speech_features.py", ("host_bound",), (UNFUSED,)),
    TimedJob("remote_simulator.py", ("host_bound",), (UNFUSED,)),
    TimedJob("expert_routing.py", ("host_bound", "launch_bound"), (UNFUSED,)),
    TimedJob("sinkhorn.py", ("launch_bound",), ("host_bound", UNFUSED, *SMALL_KERNELS)),
    TimedJob("kmeans_codebook.py", (FP32,), (UNFUSED,)),
)
BY_NAME = {job.name: job for job in TIMED_JOBS}


def record_timed(
    build: Build, runner: Runner, job: TimedJob, table: Path, **variables: str
) -> None:
    """Leaves the recording, its log and, if the job succeeds, its truth.

    The twin runs afterwards with no recorder, so it can do its imports beside the job's.
    """
    command = runner.command(job.file)
    recorded = [build.monitor, "--explain", "-r", "-o", str(table), "--timeout", "60s", "--"]
    twin_command = [*command, "--healthy", "--wait", "--seconds", str(TWIN_S)]
    with contextlib.ExitStack() as stack:
        twin_log, log = table.with_suffix(".twin.log"), table.with_suffix(".log")
        twin = stack.enter_context(runner.started(twin_command, twin_log)) if job.has_twin else None
        run = stack.enter_context(runner.started([*recorded, *command], log, **variables))
        run.process.wait()
        if not (run.folder / "truth.json").exists():
            return
        truth = {"job": job.name, "lines": job.marked_lines(), "twin": None, **run.result()}
        if twin:
            with contextlib.suppress(FileNotFoundError, subprocess.TimeoutExpired):
                twin.release(30)
                truth["twin"] = twin.result()
    table.with_suffix(".truth.json").write_text(json.dumps(truth) + "\n")
