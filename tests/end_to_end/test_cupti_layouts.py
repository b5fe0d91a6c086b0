"""Our declarations of CUPTI, against each release's own headers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

RECORDS = {
    "KERNEL": "Kernel",
    "COPY": "Memcpy",
    "FILL": "Memset",
    "PEER": "MemcpyPtoP",
    "PAGING": "UnifiedMemoryCounter",
}


@pytest.mark.parametrize("release", (ROOT / "tests/cupti-releases.txt").read_text().split())
def test_our_declarations_match(release, tmp_path):
    headers = list((ROOT / ".venv/cupti" / release).rglob("cupti_activity.h"))
    if not headers or not (nvcc := shutil.which("nvcc")):
        pytest.skip("this needs a CUDA toolkit, for cuda.h")
    text = headers[0].read_text()
    newest = {
        macro: max(map(int, re.findall(rf"}} *CUpti_Activity{name}(\d+);", text)))
        for macro, name in RECORDS.items()
    }
    # A release's list of calls needs its own cuda.h. Those that we read are the same in all.
    toolkit = Path(nvcc).resolve().parent.parent / "include"
    calls = (headers[0].parent / "generated_cuda_meta.h").read_text()
    kept = re.findall(
        r"typedef struct cu(?:Launch(?:Cooperative)?Kernel|GraphLaunch)_params_st.*?params;",
        calls,
        re.S,
    )
    (tmp_path / "cupti.h").write_text("\n".join(["#include <cupti_activity.h>", *kept]))
    # The toolkit's later headers must not pass for this release's.
    has_sampling = (headers[0].parent / "cupti_pmsampling.h").exists()
    command = [
        "c++",
        "-std=c++20",
        "-fsyntax-only",
        "-w",
        ROOT / "tests/collect/providers/cupti_abi_check.cpp",
    ]
    command += [] if has_sampling else ["-DWITHOUT_SAMPLING"]
    command += [f"-I{folder}" for folder in (tmp_path, headers[0].parent, toolkit, ROOT / "src")]
    subprocess.run(
        command + [f"-D{m}=CUpti_Activity{RECORDS[m]}{n}" for m, n in newest.items()], check=True
    )
