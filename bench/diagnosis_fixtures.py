"""Packs the diagnosis benchmark's recordings as fixtures, and unpacks them."""

from __future__ import annotations

import json
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

RANK_VARIABLES = ("RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID")


def anonymous(name: str, text: str) -> str:
    """A file of a recording, without what identifies the machine or its user."""
    if name == "run.jsonl":
        start, *rest = map(json.loads, text.splitlines())
        ranks = {key: value for key, value in start["environment"].items() if key in RANK_VARIABLES}
        start.update(host="host", environment=ranks, command=["python", *start["command"][1:]])
        text = "".join(json.dumps(line) + "\n" for line in [start, *rest])
    text = re.sub(r"GPU-[0-9a-f-]{36}", "GPU-00000000-0000-0000-0000-000000000000", text)
    return re.sub(r'(?<=[" ])/(?:[\w.+-]+/)+', "", text)  # keeps an absolute path's last part


def pack(files: Sequence[Path], root: Path, archive_path: Path) -> None:
    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive_path, "w:xz") as archive:
        copy = Path(scratch, "copy")
        for file in files:
            copy.write_text(anonymous(file.name, file.read_text()))
            archive.add(copy, str(file.relative_to(root)), filter=without_owner)


def write_fixtures(tables: Sequence[Path], fixtures: Path) -> None:
    """An archive for each recording, so that recording one job again changes one file."""
    fixtures.mkdir(parents=True, exist_ok=True)
    for table in tables:
        files = [table, table.with_suffix(".truth.json"), *sorted(Path(f"{table}.d").iterdir())]
        pack(files, table.parent, fixtures / f"{table.stem}.tar.xz")


def kept_tables(folder: Path, scratch: Path) -> list[Path]:
    """The recordings that --keep left in `folder`, or its fixtures, unpacked into `scratch`."""
    for archive in folder.glob("*.tar.xz"):
        subprocess.run(["tar", "-xf", archive, "-C", scratch], check=True)
    return sorted([*folder.glob("*.csv"), *scratch.glob("*.csv")])
