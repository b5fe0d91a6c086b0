"""Times the steps of a PyTorch job, and parts of each, by CUDA events that are read at the end.

The result goes to truth.json. The job's command line may hold:
  --seconds S   how long the loop runs
  --wait        read a line of input after the imports, so that they can overlap another job
  --share FILE  take turns on the GPU with the other jobs that are given this file to lock
  --profile     then run on under torch.profiler, and write its cost to profile.json
"""

from __future__ import annotations

import argparse
import fcntl
import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import torch

PROFILED_S = 0.5  # longer profiles of tiny kernels take many seconds to export
TIME_SLICE_S = 0.4

parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=float, default=3.5)
parser.add_argument("--wait", action="store_true")
parser.add_argument("--share", type=argparse.FileType("a"))
parser.add_argument("--profile", action="store_true")
OPTIONS, _ = parser.parse_known_args()
if OPTIONS.wait and not sys.stdin.readline():
    sys.exit()
IMPORTED_S = time.monotonic()


def mark() -> torch.cuda.Event:
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def seconds_between(first: torch.cuda.Event, second: torch.cuda.Event) -> float:
    return float(first.elapsed_time(second) / 1000)


class Loop:
    """Create it once the job is warm. Steps too short to time singly come several to a turn."""

    def __init__(self, steps_per_turn: int = 1) -> None:
        self.steps_per_turn = steps_per_turn
        self.spans: dict[tuple[int, str | None], list[tuple[Any, Any]]] = defaultdict(list)
        self.profiler: Any = None
        self.is_over = False
        self.slice_ends_s = 0.0
        self.restart(OPTIONS.seconds)

    def restart(self, seconds: float) -> None:
        torch.cuda.synchronize()
        self.start_s = time.monotonic()
        self.deadline_s = self.start_s + seconds
        self.marks = [mark()]

    def let_others_run(self) -> None:
        """The wait lengthens one turn in each time slice, which leaves the median as it is."""
        torch.cuda.synchronize()
        fcntl.flock(OPTIONS.share, fcntl.LOCK_UN)
        time.sleep(0.01)
        fcntl.flock(OPTIONS.share, fcntl.LOCK_EX)
        self.slice_ends_s = time.monotonic() + TIME_SLICE_S

    def end_turn(self) -> bool:
        """Returns whether the loop is over."""
        if OPTIONS.share and time.monotonic() > self.slice_ends_s:
            self.let_others_run()
        self.marks.append(mark())
        if time.monotonic() < self.deadline_s:
            return False
        if self.profiler:
            self.save_profile()
        else:
            self.save()
            if OPTIONS.profile:
                self.profiler = torch.profiler.profile(with_stack=True)
                self.profiler.start()
                self.restart(PROFILED_S)
                return False
        self.is_over = True
        return True

    def __iter__(self) -> Iterator[None]:
        while not self.is_over:
            yield
            self.end_turn()

    def stall(self) -> AbstractContextManager[None]:
        """Measures how long the next line leaves the GPU idle, as truth.py does."""
        return self.span(sys._getframe(1).f_lineno + 1, None)

    def region(self, name: str) -> AbstractContextManager[None]:
        """An NVTX range around the next line. It measures GPU time while the host runs ahead."""
        return self.span(sys._getframe(1).f_lineno + 1, name)

    @contextmanager
    def span(self, line: int, region: str | None) -> Iterator[None]:
        begun = mark()
        if region:
            torch.cuda.nvtx.range_push(region)
        yield
        if region:
            torch.cuda.nvtx.range_pop()
        self.spans[line, region].append((begun, mark()))

    def turns_s(self) -> list[float]:
        torch.cuda.synchronize()
        return [round(seconds_between(*pair), 7) for pair in zip(self.marks, self.marks[1:])]

    def save(self) -> None:
        turns_s = self.turns_s()
        spans = [
            {
                "line": line,
                "region": region,
                "mean_s": sum(seconds_between(*pair) for pair in pairs) / len(pairs),
            }
            for (line, region), pairs in self.spans.items()
        ]
        truth = {
            "imported_s": IMPORTED_S,
            "start_s": self.start_s,
            "end_s": self.start_s + sum(turns_s),
            "steps_per_turn": self.steps_per_turn,
            "turns_s": turns_s,
            "spans": spans,
            "idle_s": 0,  # these two are of stalls that the sensors can show
            "longest_stall_s": 0,
        }
        Path("truth.json").write_text(json.dumps(truth))

    def save_profile(self) -> None:
        turns_s = self.turns_s()
        stopped_s = time.monotonic()
        self.profiler.stop()
        self.profiler.export_chrome_trace("trace.json")
        cost = {
            "turns_s": turns_s,
            "export_s": time.monotonic() - stopped_s,
            "bytes": Path("trace.json").stat().st_size,
        }
        Path("profile.json").write_text(json.dumps(cost))
