#!/usr/bin/env python3
"""Writes the metrics page, the man page and bash's completion from what the program says of itself.

scripts/generate_docs.py [PROGRAM]
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Made by scripts/generate_docs.py. Edit the program, not this."
VARIABLES = {
    "CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES": "The default for -g.",
    "GPU_MONITOR_CARBON, GPU_MONITOR_PRICE": "The defaults for --carbon and --price.",
    "GPU_MONITOR_CUPTI": "The libcupti.so for --trace and --counters.",
    "GPU_MONITOR_STACKS": "0 does what --no-stacks does.",
    "GPU_MONITOR_SYSROOT": "The folder that holds sys and proc, if they are mounted elsewhere.",
    "NO_COLOR": "Turns top's colours off.",
}


def output_of(*words: str) -> str:
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def helps_of(program: str) -> dict[str, str]:
    """By subcommand; "" is for recording."""
    main = output_of(program, "--help").partition("\nGPUs:")[0]
    names = re.findall(r"^  gpu_monitor ([a-z]+)", main.partition("\nOptions:")[0], flags=re.M)
    return {"": main, **{name: output_of(program, name, "--help") for name in names}}


def metrics_page(metrics: list[dict[str, Any]]) -> str:
    lines = [
        f"<!-- {NOTICE} -->",
        "# Metrics",
        "",
        "`gpu_monitor metrics` also says which of these this machine has. A ratio runs from 0 to",
        "1, and is a mean over time: 0.5 can be half the GPU all the time, or all of it half the",
        "time. Rows repeat the latest reading until it is two periods old.",
        "",
        "A cell is left empty where its value would mislead:",
        "",
        "- If a GPU was at work when the job began, means that reach back before the job are left",
        "  out: on an H100, the first 0.4 s of `util` and `memory_util`. `--metrics basic` does",
        "  not ask the driver for the length of its window, and leaves out 2 s, the longest.",
        "- The driver now and then gives a GPM sample the wrong time, which doubles or halves the",
        "  DRAM, PCIe and NVLink traffic up to the next sample. We detect that by a jump of over",
        "  30% in the SM cycles counted each second, and so only while the SMs are at work.",
        "",
        "`gr_engine_active` costs the driver up to 2 ms, so it is read for one span of 0.11 s, and",
        "kept until the load changes. It is read again at once if `sm_active` moves by a tenth,",
        "within a second if that moves by a twentieth or `util` by four points, and after 5 s in",
        "any case. A load that never settles thus costs up to 1.7% of a core more for each GPU.",
        "",
        "| Metric | Unit | Period | DCGM's name | Meaning |",
        "|---|---|---|---|---|",
    ]
    for each in metrics:
        dcgm = f"`{each['dcgm_name']}`" if each["dcgm_name"] else ""
        cells = (
            f"`{each['name']}`",
            each["unit"],
            f"{each['period_s']:g} s",
            dcgm,
            each["meaning"],
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def roff(text: str) -> str:
    return re.sub(r"^(?=[.'])", r"\\&", text.replace("\\", r"\e").replace("-", r"\-"), flags=re.M)


def man_section(help_text: str) -> list[str]:
    lines = []
    for paragraph in help_text.strip().split("\n\n"):
        if paragraph.startswith("Options:"):
            for option, meaning in re.findall(
                r"^  (-(?:\S| \S)*)\s+(.*(?:\n {3,}.*)*)", paragraph, re.M
            ):
                lines += [".TP", rf"\fB{roff(option)}\fR", roff(" ".join(meaning.split()))]
        elif re.search(r"^(Usage|  )", paragraph, flags=re.M):
            lines += [".PP", ".nf", roff(paragraph), ".fi"]
        else:
            lines += [".PP", roff(paragraph)]
    return lines


def man_page(helps: dict[str, str]) -> str:
    lines = [f'.\\" {NOTICE}', ".TH GPU_MONITOR 1", ".SH NAME", r"gpu_monitor \- time for GPUs"]
    lines += [".SH SYNOPSIS", r"\fBgpu_monitor\fR [\fIOPTIONS\fR] \fICOMMAND\fR [\fIARG\fR...]"]
    for name, text in helps.items():
        lines += [f".SH {name.upper() or 'DESCRIPTION'}", *man_section(text)]
    lines.append(".SH ENVIRONMENT")
    for name, meaning in VARIABLES.items():
        lines += [".TP", rf"\fB{name}\fR", roff(meaning)]
    lines += [".SH SEE ALSO", r"\fBtime\fR(1), \fBnvidia\-smi\fR(1), and the manual in share/doc."]
    return "\n".join(lines) + "\n"


def completion(helps: dict[str, str], metrics: list[dict[str, Any]]) -> str:
    cases = []
    for name, text in sorted(helps.items(), reverse=True):
        labels = re.findall(r"^  (-[-\w]+)(?:, (-[-\w]+))?( [A-Z])?", text, flags=re.M)
        options = " ".join(second or first for first, second, _ in labels)
        valued = " ".join(f"{first} {second}".strip() for first, second, value in labels if value)
        cases.append(f"        {name or '*'}) options='{options}' valued=' {valued} ' ;;")
    loads = " ".join(re.findall(r"^  ([a-z]\w+) ", helps["selftest"], flags=re.M))
    template = (ROOT / "scripts/completion.bash.in").read_text()
    fields = {
        "notice": NOTICE,
        "cases": "\n".join(cases),
        "subcommands": " ".join(helps),
        "loads": loads,
        "metrics": " ".join(each["name"] for each in metrics),
    }
    return re.sub(r"@(\w+)@", lambda found: fields[found[1]], template)


def generated(program: str) -> dict[Path, str]:
    helps = helps_of(program)
    metrics = json.loads(output_of(program, "metrics", "--json"))
    return {
        ROOT / "docs/metrics.md": metrics_page(metrics),
        ROOT / "share/gpu_monitor.1": man_page(helps),
        ROOT / "share/completion.bash": completion(helps, metrics),
    }


if __name__ == "__main__":
    built = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "build-dev/gpu_monitor")
    for path, content in generated(built).items():
        path.write_text(content)
