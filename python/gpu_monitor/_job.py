"""Several recordings as the ranks of one job: which they are, and their frames joined."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._recording import Recording

if TYPE_CHECKING:
    import pandas as pd

# The columns that hold a moment in seconds. Those in other units stay as their files have them.
MOMENTS = ["t_s", "launch_s"]


@dataclass(frozen=True)
class RankFile:
    path: Path
    rank: int | None
    host: str | None
    start_s: float  # on the job's time axis
    named: bool  # and not merely found in a folder


def find_recordings(paths: Sequence[Path], interval_ms: int) -> tuple[list[RankFile], list[str]]:
    """The recordings that `report` would take, by rank, and its remarks on the choice."""
    found, remarks = [], []

    def take(name: bytes, text: bytes) -> bool:
        facts = json.loads(text)
        if name:
            known = (facts[key] for key in ("rank", "host", "start_s", "named"))
            found.append(RankFile(Path(os.fsdecode(name)), *known))
        else:
            remarks.append(facts["text"])
        return True

    names = (ctypes.c_char_p * len(paths))(*map(_native.path_argument, paths))
    _native.read_text("find_recordings", take, names, len(paths), interval_ms)
    return sorted(found, key=lambda file: (file.rank is None, file.rank)), remarks


def _joined(frames: Sequence[pd.DataFrame], files: Sequence[RankFile]) -> pd.DataFrame:
    import numpy as np
    import pandas as pd

    # An empty frame's columns have no real dtypes, and would turn the others' into objects.
    joined = pd.concat([f for f in frames if len(f)] or frames[:1], ignore_index=True).copy()
    for name in frames[0].select_dtypes("category").columns:
        joined[name] = joined[name].astype("category")  # each rank had its own categories
    sources = np.repeat(np.arange(len(files)), [len(frame) for frame in frames])
    starts_s = np.array([file.start_s for file in files])[sources]
    for name in joined.columns.intersection(MOMENTS):
        joined[name] = joined[name].astype(float) + starts_s
    origins = pd.DataFrame(
        {
            "rank": pd.array([file.rank for file in files], dtype="Int64"),
            "host": pd.Categorical([file.host for file in files]),
            "file": pd.Categorical([str(file.path) for file in files]),
        }
    )
    # A table may have columns of its own by these names.
    joined = joined.rename(columns={name: f"{name}_in_file" for name in origins.columns})
    return pd.concat([origins.take(sources).reset_index(drop=True), joined], axis=1)


def job_recording(ranks: Sequence[tuple[RankFile, Recording]], remarks: list[str]) -> Recording:
    """Each frame has the rows of one recording after those of another."""
    import pandas as pd

    files = [file for file, _ in ranks]
    frames: dict[str, Any] = {
        name: _joined([getattr(recording, name) for _, recording in ranks], files)
        for name in (field.name for field in fields(Recording))
        if name != "run"
    }
    if remarks:
        events = frames["events"]
        more = pd.DataFrame({"t_s": 0.0, "kind": "gap", "text": remarks})
        parts = [events, more] if len(events) else [more.reindex(columns=events.columns)]
        origins = events.dtypes[["rank", "host", "file"]].to_dict()
        frames["events"] = pd.concat(parts, ignore_index=True).astype(origins)
    runs = [
        {**recording.run, "rank": file.rank, "file": str(file.path), "start_s": file.start_s}
        for file, recording in ranks
    ]
    return Recording(**frames, run={"ranks": runs})
