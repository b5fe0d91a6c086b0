"""`load`, which chooses the reader. This needs pandas, and uses the C library if it is there."""

from __future__ import annotations

import operator
import os
import stat
import warnings
from pathlib import Path

from . import _fallback_reader, _library_reader, _native
from ._recording import Recording, recording_of

LONGEST_INTERVAL_MS = 2**31 - 1
LIBRARY_HINT = (
    f"{_native.NAME} is missing or too old: install this package with pip, or name the file in "
    "GPU_MONITOR_LIBRARY"
)


def _without_library(table: Path, with_detail: bool) -> Recording:
    try:
        return recording_of(*_fallback_reader.read(table, with_detail))
    except ValueError as error:
        raise ValueError(
            f"{error}. Only the library reads all that `gpu_monitor report` does, such as an "
            f"nvidia-smi log with no timestamp or no index, and {LIBRARY_HINT}"
        ) from None


def _read_one(table: Path, interval_ms: int, with_detail: bool) -> Recording:
    can_be_read_again = stat.S_ISREG(table.stat().st_mode)
    if _native.reading_library() is None:
        return _without_library(table, with_detail)
    try:
        return recording_of(*_library_reader.read(table, interval_ms, with_detail))
    except ValueError as error:
        refusal = ValueError(str(error).replace("--interval MS", "interval_ms= (--interval MS)"))
    if not can_be_read_again:
        raise refusal
    # `load` takes some tables that `report` refuses, such as one with American dates or short rows.
    try:
        recording = recording_of(*_fallback_reader.read(table, with_detail))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise refusal from None
    warnings.warn(
        f"{refusal}. `gpu_monitor report` refuses this file; it is read leniently, so check the "
        "values",
        stacklevel=4,
    )
    return recording


def read_input(
    path: str | os.PathLike[str], interval_ms: int | None, *, with_detail: bool
) -> Recording:
    """Without `with_detail`, the trace and the counters are left empty."""
    try:
        import pandas  # noqa: F401
    except ImportError as error:
        raise ImportError("gpu_monitor.load needs pandas: pip install pandas") from error
    if interval_ms is not None and not 1 <= operator.index(interval_ms) <= LONGEST_INTERVAL_MS:
        raise ValueError(f"{interval_ms} is not an interval: give from 1 ms to 24 days")
    table = Path(path)
    if table.is_dir() and table.suffix == ".d":
        table = table.with_suffix("")
    return _read_one(table, int(interval_ms or 0), with_detail)


def load(path: str | os.PathLike[str] = "gpu.csv", *, interval_ms: int | None = None) -> Recording:
    """Reads the table at `path` and the folder beside it, also while they are being written.

    The table may also be the original tool's, or an nvidia-smi log. `interval_ms` is the time
    between the samples of a log that has no timestamps.
    """
    return read_input(path, interval_ms, with_detail=True)
