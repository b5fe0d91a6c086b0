"""Other tools' tables, and tables that have been saved again."""

import csv
import io
import random
import re

import pandas as pd
import pytest

import gpu_monitor
from harness import FIXTURES

ORIGINAL = FIXTURES / "other_tools/original-tool.csv"
SMI = FIXTURES / "other_tools/nvidia-smi.csv"
OURS = FIXTURES / "known_loads/dram.csv"
ORIGINAL_HEADER = "index,date,elapsed_time,gpu0_temp,gpu0_power,gpu0_memory_usage,pid,vsize\n"


def read(monitor, content, *options):
    data = content if isinstance(content, bytes) else content.encode()
    (monitor.folder / "gpu.csv").write_bytes(data)
    return monitor.report("gpu.csv", *options)


def saved_again(text, choose):
    """With a seeded choice of what spreadsheets and Windows do to a table."""
    rows = list(csv.reader(io.StringIO(text)))
    separator = choose([",", ";", "\t"])
    if separator != "," and choose([True, False]):
        rows = [[re.sub(r"^( ?\d+)\.(\d+( W)?)$", r"\1,\2", cell) for cell in row] for row in rows]
    rows[0] = list(map(choose([str, str.upper, str.title]), rows[0]))
    rows = choose([[], [['Run "7", of Friday'], []]]) + rows
    rows.insert(choose(range(3, len(rows))), [])
    rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
    out, ending = io.StringIO(), choose(["\n", "\r\n"])
    quoting = choose([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    saved = out.getvalue().removesuffix(choose(["", ending]))
    return saved.encode(choose(["utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.parametrize("sample", [ORIGINAL, SMI, OURS], ids=lambda path: path.stem)
def test_a_table_saved_again_gives_the_same_report_and_frames(monitor, sample, either_reader):
    expected, frames = (
        read(monitor, sample.read_text()),
        gpu_monitor.load(monitor.folder / "gpu.csv"),
    )
    for seed in range(20):
        assert (
            read(monitor, saved_again(sample.read_text(), random.Random(seed).choice)) == expected
        ), seed
        again = gpu_monitor.load(monitor.folder / "gpu.csv")
        pd.testing.assert_frame_equal(again.samples, frames.samples, check_dtype=False)
        assert list(again.messages.text) == list(frames.messages.text)
    assert read(monitor, sample.read_text().replace("\n", "\r")) == expected


def test_the_original_tools_log(monitor):
    report = monitor.report(ORIGINAL)
    assert [(round(m["t_s"], 1), m["text"]) for m in report["messages"]] == [
        (4.8, "warm-up done"),
        (4.8, "epoch 0, lr=0.01"),
        (7.1, "epoch 1, lr=0.01"),
    ]
    rows = gpu_monitor.load(ORIGINAL).samples
    joules = (rows.gpu0_power.rolling(2).mean() * rows.t_s.diff()).sum()
    assert (len(rows), report["energy_j"], report["events"]) == (
        100,
        pytest.approx(joules, rel=1e-5),
        [],
    )


@pytest.mark.parametrize("text", ["42", "1,2,3", 'a 5" disk', '"open', "a,b,c,d,e,f,g,h", "x;y"])
def test_any_bare_line_is_a_message(monitor, text):
    rows = [f"{n},1798193260,{n}00000,33,78.5,1,661,1\n" for n in range(2)]
    report = read(monitor, ORIGINAL_HEADER + rows[0] + text + "\n" + rows[1])
    assert ([m["text"] for m in report["messages"]], report["elapsed_s"]) == ([text], 0.1)


def test_nvidia_smis_log(monitor):
    (gpu,) = monitor.report(SMI)["gpus"]
    peaks = {name: each["max"] for name, each in gpu["metrics"].items()}
    assert (gpu["name"], peaks["power"], peaks["util"]) == (
        "NVIDIA H200",
        pytest.approx(700.2, abs=0.1),
        1,
    )
    assert (
        peaks["memory_usage"]
        == gpu_monitor.load(SMI).samples.gpu0_memory_usage.max()
        == 883 * 2**20
    )


def smi_log(fields, gpus=3):
    lines = [", ".join(fields)]
    for n in range(gpus * 20):
        gpu, ms = n % gpus, n // gpus * 500 + n % gpus * 7
        cells = {
            "timestamp": f"2026/12/25 10:00:{ms / 1000:06.3f}",
            "index": gpu,
            "uuid": f"GPU-{gpu}",
            "power.draw [W]": f"{100 * (gpu + 1)}.00 W",
            "power.draw.instant [W]": "[N/A]",
            "utilization.gpu [%]": 100,
            "clocks_event_reasons.active": "0x0000000000000005",
            "clocks_throttle_reasons.hw_thermal_slowdown": "Active",
        }
        lines.append(", ".join(str(cells[field]) for field in fields))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "keys", [["timestamp", "index"], ["uuid", "timestamp"], ["timestamp"], ["index"]]
)
def test_several_gpus_are_told_apart_by_whatever_the_log_has(monitor, keys):
    report = read(monitor, smi_log(["power.draw [W]", "power.draw.instant [W]", *keys]), "-i", 500)
    assert [gpu["energy_j"] for gpu in report["gpus"]] == pytest.approx([950, 1900, 2850])


def test_slow_sweeps_of_unnamed_gpus_are_not_taken_for_one(monitor, without_library):
    lines = [f"2026/12/25 10:00:{n // 2:02}.{n % 2 * 300:03}, {100 + n % 2} W\n" for n in range(40)]
    report = read(monitor, "timestamp, power.draw [W]\n" + "".join(lines))
    assert (len(report["gpus"]), "2 GPUs" in report["events"][0]["text"]) == (2, True)
    with pytest.raises(ValueError, match="add index"):
        gpu_monitor.load(monitor.folder / "gpu.csv")


def test_nvidia_smis_throttle_reasons(monitor):
    reasons = ["clocks_event_reasons.active", "clocks_throttle_reasons.hw_thermal_slowdown"]
    report = read(monitor, smi_log(["timestamp", "utilization.gpu [%]", *reasons], gpus=1))
    assert report["gpus"][0]["throttle"] == {"sw_power_cap": 1, "hw_thermal": 1}


@pytest.mark.parametrize(
    "content",
    [
        smi_log(["timestamp", "power.draw [W]"], gpus=1)[:-7],
        "elapsed_time,gpu0_power,message\n0,100,\n5,1",
        'elapsed_time,gpu0_power,message\n0,100,\n5,,"half a\nmessa',
        ORIGINAL_HEADER + "0,1798193260,0,33,100,1,661,1\n1,1798193260,5,33,1",
    ],
)
def test_a_line_that_is_cut_short_is_left_out_and_said(monitor, content):
    report = read(monitor, content)
    assert (report["complete"], report["gpus"][0]["metrics"]["power"]["min"]) == (False, 100)
    assert "never finished" in report["events"][0]["text"]


def test_impossible_values_are_left_out_and_counted(monitor, either_reader):
    report = read(monitor, "elapsed_time,gpu0_util,gpu0_heat\n0,0.5,1\n1,87,1\n2,NaN,1\n3,50%,1\n")
    assert report["gpus"][0]["metrics"]["util"] == {"min": 0.5, "mean": 0.5, "max": 0.5}
    assert "gpu0_util in line 3" in report["events"][0]["text"]
    assert "gpu0_heat" in report["events"][1]["text"]
    (monitor.folder / "gpu.csv").write_text("elapsed_time,gpu0_util\n0,0.5\n1,87\n")
    assert gpu_monitor.load(monitor.folder / "gpu.csv").samples.gpu0_util.max() == 0.5


REFUSED = {
    "is empty": "",
    "not a recording": "a,b\n1,2\n",
    "line 3: gpu0_power is 'hot'": "elapsed_time,gpu0_power\n0,1\n5,hot\n",
    "line 3: elapsed_time goes backwards": "elapsed_time,gpu0_power\n9,1\n5,1\n",
    "line 2: it has 3 cells": "elapsed_time,gpu0_power\n0,78,5\n",
    "line 3: gpu0_power is '1.250', but line 2": "elapsed_time;gpu0_power\n0;78,5\n1;1.250\n",
    "line 2: gpu0_sm_clock is '1.980', which may": "elapsed_time;gpu0_sm_clock\n0;1.980\n",
    "two columns for gpu0_power": "elapsed_time,gpu0_power,GPU0_POWER\n",
    "line 2: it has 7 cells": ORIGINAL_HEADER + "0,1798193260,0,33,100,1,661\n",
    "line 2: index is 'Total'": ORIGINAL_HEADER + "Total,,,,9000,,,\n",
    "--interval MS": smi_log(["index", "power.draw [W]"]),
    "line 2: timestamp is '07:40.3'": "timestamp, power.draw [W]\n07:40.3, 5 W\n",
    "line 2: power.draw [w] is '5 kW'": "timestamp, power.draw [W]\n2026/12/25 10:00:00, 5 kW\n",
    "add index": "timestamp, power.draw [W]\n" + "2026/12/25 10:00:00.000, 5 W\n" * 40,
    "line 3: a GPU has this timestamp twice": "timestamp, index, power.draw [W]\n"
    + "2026/12/25 10:00:00, 0, 5 W\n" * 9,
    "more than 16384 columns": "elapsed_time" + ",x" * 20_000 + "\n",
    "line 2: it is longer than 1 MiB": 'elapsed_time,message\n0,"' + "x\n" * 600_000,
    "is compressed": "\x1f\x8b\x08",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_ambiguous_is_refused_with_its_line_and_cause(monitor, cause):
    (monitor.folder / "gpu.csv").write_bytes(REFUSED[cause].encode("latin-1"))
    assert cause in monitor.run("report", status=1).stderr
