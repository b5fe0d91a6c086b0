"""Reads a recording through the C library, and so exactly as `gpu_monitor report` does."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native
from ._clean_text import DETAIL_FILES, CleanFiles, read_csv
from ._table import READING, SMI_FIELDS, numbers, samples_and_messages

if TYPE_CHECKING:
    import pandas as pd

IMPORTED_ORDER = list(dict.fromkeys(metric for metric, _ in SMI_FIELDS.values()))
FRACTIONAL = re.compile(r"elapsed_time|\w+_(power|util)")


def _own_table(text: bytes) -> pd.DataFrame:
    table = read_csv(text, "message", index_col=False)
    for name in filter(READING.fullmatch, table.columns):
        with contextlib.suppress(ValueError):  # a column that the library does not know may be text
            table[name] = numbers(table[name])
    return table


def _imported_table(text: bytes) -> pd.DataFrame:
    """Gives a log the order of columns and the dtypes that the fallback reader gives it."""
    table = read_csv(text, "message")
    found = {name: m for name in table.columns if (m := re.fullmatch(r"gpu(\d+)_(\w+)", name))}
    place = {metric: n for n, metric in enumerate(IMPORTED_ORDER)}
    names = sorted(found, key=lambda n: (int(found[n][1]), place.get(found[n][2], len(place))))
    # In the log one column holds a metric of all the GPUs, so one GPU's N/A makes them all floats.
    with_gaps = set()
    for gpu in {match[1] for match in found.values()}:
        rows = table[[name for name in names if found[name][1] == gpu]].dropna(how="all")
        with_gaps |= {found[name][2] for name in rows.columns[rows.isna().any()]}
    floats = [name for name in names if found[name][2] in with_gaps - {"throttle"}]
    floats += filter(FRACTIONAL.fullmatch, table.columns)
    others = [name for name in table.columns if name not in found]
    return table[[*others, *names]].astype(dict.fromkeys(floats, float))


def read(
    path: Path, interval_ms: int, with_detail: bool
) -> tuple[pd.DataFrame, pd.DataFrame, CleanFiles]:
    """The table's samples and messages, and the files of its folder."""
    blocks: defaultdict[str, list[bytes]] = defaultdict(list)

    def take(name: bytes, text: bytes) -> bool:
        if is_wanted := with_detail or name.decode() not in DETAIL_FILES:
            blocks[name.decode()].append(text)
        return is_wanted

    _native.read_text("read", take, _native.path_argument(path), interval_ms)
    files = {name: b"".join(blocks.pop(name)) for name in list(blocks)}
    if "table.csv" in files:
        table = _own_table(files.pop("table.csv"))
    else:
        table = _imported_table(files.pop("imported.csv"))
    return (*samples_and_messages(table), files)
