"""--trace, --gpu-core and --stall on real kernels, and real faults."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

WORKERS = """
import multiprocessing, sys, torch
def work(_=None): (torch.ones(1 << 20, device="cuda") * 3).sum().item()
child = multiprocessing.get_context("fork").Process(target=work)
child.start(); child.join(); work()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line})
"""


THREADS = """
import threading, torch
def work():
    values = torch.ones(1 << 10).cuda()
    for _ in range(20_000): values += 1
    torch.empty_like(values).copy_(values).cpu()
threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(*(thread.native_id for thread in threads))
"""
# CUPTI maps the GPU's clock onto the host's by interpolation, which can put a begin too early.
CLOCK_ERROR_NS = 100_000


@pytest.fixture
def record(build, tmp_path):
    def run(*words, **variables):
        options = {"cwd": tmp_path, "env": {**os.environ, **variables}, "text": True}
        path = f"{build.folder / 'bench'}:{os.environ['PATH']}"
        options["env"]["PATH"] = path
        result = subprocess.run([build.monitor, *words], capture_output=True, **options)
        print(
            result.stdout[-300:],
            result.stderr,
            subprocess.check_output([build.monitor, "report"], **options).partition("\nEnergy")[2],
        )
        return result, json.loads(
            subprocess.check_output([build.monitor, "report", "--json"], **options)
        )

    return run


def ids(report):
    return {finding["id"] for finding in report["findings"]}


def test_every_launch_is_counted_once_and_tiny_ones_are_launch_bound(record):
    result, report = record("--trace", "known_load", "launches", "1")
    (kernel,) = report["trace"]["kernels"]
    assert kernel["name"] == "known_loads::do_nothing()"
    assert (kernel["count"], kernel["untimed"], report["trace"]["lost"]) == (
        1000 * json.loads(result.stdout)["steps"] + 1000,
        0,
        0,
    )
    assert ("launch_bound" in ids(report), report["trace"]["gaps"][0]["gpu"]) == (True, 0)
    assert any("managed memory is counted" in event["text"] for event in report["events"])


def test_a_graphs_kernels_are_traced_and_are_not_launch_bound(record):
    result, report = record("--trace", "known_load", "graph", "0.5")
    assert (
        report["trace"]["kernels"][0]["count"] + report["trace"]["lost"]
        == 1000 * json.loads(result.stdout)["steps"] + 1000
    )
    assert "launch_bound" not in ids(report)


def test_pageable_and_pinned_copies(record):
    _, report = record("--trace", "known_load", "pageable", "pcie_from_gpu", "0.5")
    copies = {(each["direction"], each["host_memory"]) for each in report["trace"]["copies"]}
    assert copies == {("host_to_device", "pageable"), ("device_to_host", "pinned")}
    assert "pageable_copies" in ids(report)


def launched_work(folder):
    """The kernels, copies and fills of trace.csv, checked to have begun after their launch."""
    types = pd.read_json(folder / "gpu.csv.d/operations.jsonl", lines=True).set_index("id").type
    rows = pd.read_csv(folder / "gpu.csv.d/trace.csv").join(types, on="operation")
    rows = rows[rows.type != "paging"]
    delays = rows.begin_ns - rows.launch_ns
    print(delays.groupby(rows.type).describe())
    assert rows[["correlation", "launch_ns", "thread"]].isna().sum().to_dict() == dict.fromkeys(
        ["correlation", "launch_ns", "thread"], 0
    )
    assert delays.min() >= -CLOCK_ERROR_NS
    return rows


def test_kernels_graphs_and_copies_keep_their_launch(record, tmp_path):
    record("--trace", "known_load", "launches", "graph", "pageable", "pcie_from_gpu", "0.2")
    rows = launched_work(tmp_path)
    assert set(rows.type) >= {"kernel", "copy"}
    assert (rows.thread == rows.pid).all()
    assert rows.groupby("correlation").size().max() == 1000  # the kernels of one graph


def test_pytorchs_launches_keep_the_thread_that_made_them(record, tmp_path):
    pytest.importorskip("torch")
    result, _ = record("--trace", sys.executable, "-c", THREADS)
    rows = launched_work(tmp_path)
    threads = {int(word) for word in result.stdout.split()}
    assert set(rows[rows.type == "kernel"].thread) == threads
    assert set(rows[rows.type == "copy"].thread) == threads


@pytest.mark.parametrize("library", os.environ.get("OTHER_CUPTIS", "").split() or [""])
def test_a_forked_child_adds_nothing_with_each_cupti(record, library):
    _, report = record("--trace", "faults", "fork", GPU_MONITOR_CUPTI=library)
    assert [(k["count"], k["untimed"], k["block"]) for k in report["trace"]["kernels"]] == [
        (1, 0, [32, 1, 1])
    ] * 2


def test_pytorchs_own_cupti_and_a_worker_that_leaves_abruptly(record):
    pytest.importorskip("torch")
    result, report = record("--trace", sys.executable, "-c", WORKERS)
    assert len(result.stdout.split()) == 1
    assert {kernel["count"] for kernel in report["trace"]["kernels"]} == {2}


def test_a_bad_pointer_gives_the_xid_and_the_suspects(record):
    result, _ = record("--trace", "faults", "bad_pointer")
    assert result.returncode == 1
    assert "Xid 31" in result.stderr
    assert "CUDA error 700" in result.stderr
    assert "; ".join(f"stage<{n}>" for n in range(1, 7)) in result.stderr
    assert "stage<0>" not in result.stderr


def test_captured_and_finished_launches_are_neither_lost_nor_suspects(record):
    result, report = record("--trace", "faults", "abort")
    assert (len(report["trace"]["kernels"]), report["trace"]["lost"], result.stderr) == (2, 0, "")


def test_the_core_names_the_very_kernel_and_line_even_if_the_command_exits_0(record):
    result, _ = record("--gpu-core", "sh", "-c", "faults bad_pointer; true")
    assert result.returncode == 0
    assert "kernel void stage<3>(float*) hit an illegal memory address at " in result.stderr
    assert "faults.cu:" in result.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--trace --stall 1 faults spin 3", "one kernel, spin, has been running"),
        ("--trace --timeout 3 faults spin 5", "one kernel, spin, has been running"),
        ("--stall 1 faults spin 3", "as if one kernel"),
        ("--timeout 2.5 faults host_spin 4", "host spinning"),
    ],
)
def test_hangs_are_explained(record, words, expected):
    assert expected in record(*words.split())[0].stderr


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_a_healthy_job_is_not_called_hung(record, flags):
    assert record(*flags, "--stall", "1", "known_load", "all_sms", "2.5")[0].stderr == ""
