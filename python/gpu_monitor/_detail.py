"""The frames of --trace and --counters."""

from __future__ import annotations

from decimal import Decimal
from io import BytesIO
from typing import TYPE_CHECKING, Any

from ._clean_text import CleanFiles, json_lines, read_csv

if TYPE_CHECKING:
    import pandas as pd

# In the file's order. Recordings by 1.0.0 lack the last three.
TRACE_COLUMNS = (
    *("begin_ns", "duration_ns", "operation", "gpu", "pid", "stream", "amount"),
    *("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z"),
    *("correlation", "launch_ns", "thread"),
)
UNSIGNED = ("amount", "correlation")
COUNTER_READINGS = (
    *("sm_active", "dram_read_bytes", "dram_write_bytes"),
    *("pcie_rx_bytes", "pcie_tx_bytes"),
)
# A float holds every whole number below this exactly.
EXACT_FLOATS = 2**53


def _exact_integers(table: pd.DataFrame, name: str, text: bytes) -> pd.Series[Any]:
    """A column of `table`, which was parsed from `text`, as nullable 64-bit integers."""
    import numpy as np
    import pandas as pd

    dtype, least = ("UInt64", 0) if name in UNSIGNED else ("Int64", -(2**63))
    cells = table[name]
    # pandas parses a column with empty cells as floats, which is quick and nearly always exact.
    if cells.dtype.kind in "if" and not ((cells.abs() >= EXACT_FLOATS) | (cells < least)).any():
        values = cells.fillna(0).to_numpy().astype(dtype.lower())
        return pd.Series(pd.arrays.IntegerArray(values, cells.isna().to_numpy()))
    digits = pd.read_csv(BytesIO(text), usecols=[name], dtype=str, encoding="latin-1")[name]
    whole = [int(Decimal(cell)) if isinstance(cell, str) else None for cell in digits]
    is_absent = [value is None or not least <= value < least + 2**64 for value in whole]
    values = np.array([0 if absent else v for v, absent in zip(whole, is_absent)], dtype.lower())
    return pd.Series(pd.arrays.IntegerArray(values, np.array(is_absent, dtype=bool)))


def _seconds(nanoseconds: pd.Series[Any]) -> pd.Series[Any]:
    return nanoseconds.astype(float) / 1e9


def trace_frame(files: CleanFiles) -> pd.DataFrame:
    """One row for each execution of an op, earliest first, and last those that have no times."""
    import pandas as pd

    text = files.get("trace.csv") or ",".join(TRACE_COLUMNS).encode()
    table = read_csv(text, index_col=False)
    table = table.assign(**{name: float("nan") for name in TRACE_COLUMNS if name not in table})
    table = table.assign(**{name: _exact_integers(table, name, text) for name in TRACE_COLUMNS})

    lines = json_lines(files.get("operations.jsonl", b""))
    by_id = {line["id"]: line for line in lines if isinstance(line.get("id"), int)}
    ops = pd.DataFrame(list(by_id.values()), columns=["type", "name", "host_memory", "registers"])
    # A kernel's name can be kilobytes long, so each is stored once, as a category.
    ops = ops.astype(dict.fromkeys(("type", "name", "host_memory"), "category"))
    ops["registers"] = ops["registers"].astype(float).astype("Int64")
    ops.index = pd.Index(list(by_id), dtype="int64")
    ops = ops.reindex(table["operation"].fillna(-1).astype("int64")).reset_index(drop=True)

    times = pd.DataFrame(
        {
            "t_s": _seconds(table["begin_ns"]),
            "duration_s": _seconds(table["duration_ns"]),
            "launch_s": _seconds(table["launch_ns"]),
        }
    )
    parts = [times, ops[["type", "name"]], table, ops[["host_memory", "registers"]]]
    return pd.concat(parts, axis=1).sort_values("begin_ns", kind="stable", ignore_index=True)


def counters_frame(files: CleanFiles) -> pd.DataFrame:
    """One row for each GPU and interval, earliest first."""
    stamps = ["elapsed_time", "gpu", "duration_ns"]
    columns = [*stamps, *COUNTER_READINGS]
    table = read_csv(files.get("counters.csv") or ",".join(columns).encode(), index_col=False)
    table = table.reindex(columns=list(dict.fromkeys([*columns, *table.columns])))
    table = table.dropna(subset=stamps).astype(dict.fromkeys(columns, float)).astype({"gpu": int})
    duration_s = table.pop("duration_ns") / 1e9
    # The file has the end of each interval, but in every frame `t_s` is where a thing begins.
    table.insert(0, "t_s", table.pop("elapsed_time") / 1e6 - duration_s)
    table.insert(1, "duration_s", duration_s)
    return table.sort_values("t_s", kind="stable", ignore_index=True)
