"""Parses the clean text that both readers give: CSV with decimal points, and JSON Lines."""

from __future__ import annotations

import contextlib
import io
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# The text of each file of a recording, by its name.
CleanFiles = dict[str, bytes]
# These files can be far larger than the rest, and a figure does not need them.
DETAIL_FILES = ("trace.csv", "counters.csv")
# This is no file of the recording. A reader gives it a JSON string for each damaged file.
WARNINGS_FILE = "warnings.jsonl"
# The apostrophe that keeps a spreadsheet from taking a cell's text for a formula.
FORMULA_GUARD = r"^'(?=[' ]*[=+\-@\t\r])"


def read_csv(text: bytes, text_column: str | None = None, **options: Any) -> pd.DataFrame:
    import pandas as pd

    frame: pd.DataFrame = pd.read_csv(
        io.BytesIO(text),
        dtype={text_column: str},
        keep_default_na=False,  # "NA" is text too
        na_values=[""],
        encoding_errors="backslashreplace",
        low_memory=False,
        **options,
    )
    if text_column in frame:
        frame[text_column] = (
            frame[text_column].fillna("").str.replace(FORMULA_GUARD, "", regex=True)
        )
    return frame


def json_lines(text: bytes) -> list[dict[str, Any]]:
    records = []
    for line in text.split(b"\n")[:-1]:
        with contextlib.suppress(ValueError):  # a damaged line costs only itself
            records.append(json.loads(line))
    return [record for record in records if isinstance(record, dict)]


def run_facts(lines: list[dict[str, Any]]) -> dict[str, Any]:
    """The lines of run.jsonl, as one."""
    return {key: value for line in lines for key, value in line.items() if key != "kind"}
