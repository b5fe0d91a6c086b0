"""Very many long names cost bounded memory, and the totals stay true."""

import json

import pytest

from tables import FULL, write_rank

BUDGET = 8 << 20
COUNT = 3000
LENGTH = 4000
KEPT = BUDGET // LENGTH
TRACE_HEADER = (
    "begin_ns,duration_ns,operation,gpu,pid,stream,amount"
    ",grid_x,grid_y,grid_z,block_x,block_y,block_z"
)


def long_names(rank, count=COUNT, length=LENGTH):
    return [f"{rank}.{number}.".ljust(length, "x") for number in range(count)]


def write_job(monitor, ranks, files_of):
    for rank in range(ranks):
        write_rank(monitor.folder, rank, ranks, "n", {rank: FULL})
        for name, lines in files_of(rank).items():
            (monitor.folder / f"r{rank}.csv.d" / name).write_text("\n".join([*lines, ""]))


def trace_files(rank, kind="kernel"):
    ops = [{"id": n, "type": kind, "name": name} for n, name in enumerate(long_names(rank))]
    runs = [f"{n * 10_000},1000,{n},0,1,7,8,1,1,1,1,1,1" for n in range(COUNT)]
    return {"operations.jsonl": map(json.dumps, ops), "trace.csv": [TRACE_HEADER, *runs]}


def region_files(rank):
    names = long_names(rank, 600, 4 * LENGTH)
    begins = [f"{10**9},begin,{n},1,1,{name}" for n, name in enumerate(names)]
    ends = [f"{2 * 10**9},end,{n},,," for n in range(len(names))]
    return {"regions.csv": ["elapsed_ns,edge,pass,pid,thread,name", *begins, *ends]}


def names_of(events, phase, category):
    return [each["name"] for each in events if (each["ph"], each.get("cat")) == (phase, category)]


@pytest.mark.parametrize("ranks", [1, 2])
def test_kernels_beyond_the_budget_are_added_up(monitor, ranks):
    write_job(monitor, ranks, trace_files)
    further, *named = monitor.report(".")["trace"]["kernels"]
    assert len(named) == KEPT
    assert (further["name"], further["count"]) == ("(further kernels)", ranks * COUNT - KEPT)
    assert further["total_s"] == pytest.approx(further["count"] * 1e-6)


def test_made_up_kinds_of_copy_are_added_up(monitor):
    write_job(monitor, 1, lambda rank: trace_files(rank, "copy"))
    copies = monitor.report(".")["trace"]["copies"]
    assert len(copies) <= 65
    assert sum(each["bytes"] for each in copies) == 8 * COUNT


def test_the_recorder_names_no_more_kernels_than_the_budget_holds(monitor):
    monitor.use_cuda()
    # One process has room for 2 MiB of names. Each waits until the one before it is on record.
    script = """for p in 1 2 3 4 5 6; do
        "$0" $(seq -f "kernel:$p%015999g:1:1:0" 100) sync
        until [ "$(cat gpu.csv.d/trace.csv | wc -l)" -gt "${p}00" ]; do sleep 0.05; done
    done"""
    monitor.run("--trace", "sh", "-c", script, monitor.built("tests/cuda_client"))
    kernels = monitor.report()["trace"]["kernels"]
    assert (monitor.folder / "gpu.csv.d/operations.jsonl").stat().st_size < 1.01 * BUDGET
    assert len(kernels) == BUDGET // 16_000 + 1
    assert sum(each["count"] for each in kernels) == 600


def test_regions_beyond_the_budget_are_added_up(monitor):
    write_job(monitor, 1, region_files)
    regions = monitor.report(".")["regions"]
    assert len(regions) == KEPT // 4 + 1
    assert sum(each["count"] for each in regions) == 600


def test_a_merged_job_counts_the_regions_beyond_the_budget(monitor):
    write_job(monitor, 2, region_files)
    report = monitor.report(".")
    assert sum(len(each["name"]) for each in report["regions"]) <= BUDGET
    assert len(report["regions"]) + report["regions_omitted"] == 2 * (KEPT // 4) + 1


@pytest.mark.parametrize("ranks", [1, 2])
def test_messages_beyond_the_budget_are_counted(monitor, ranks):
    def files(rank):
        texts = long_names(rank, 120, 100_000)
        return {"messages.jsonl": [json.dumps({"t_s": 1, "text": text}) for text in texts]}

    write_job(monitor, ranks, files)
    report = monitor.report(".")
    assert sum(len(each["text"]) for each in report["messages"]) <= BUDGET + (2 << 20)
    assert len(report["messages"]) + report["messages_omitted"] == ranks * 120


def test_perfetto_keeps_every_event_but_not_every_name(monitor):
    write_job(monitor, 1, lambda rank: {**trace_files(rank), **region_files(rank)})
    events = json.loads(monitor.run("report", "--perfetto", "-", ".").stdout)["traceEvents"]
    kernels = names_of(events, "X", "kernel")
    assert (len(kernels), kernels.count("(further kernels)")) == (COUNT, COUNT - KEPT)
    begun = names_of(events, "b", "region")
    assert (len(begun), begun.count("(further names)")) == (600, 600 - KEPT // 4)
    assert names_of(events, "e", "region") == begun


def test_a_librarys_many_ranges_do_not_crowd_out_the_users_regions(monitor):
    names = [*(f"TSL:XlaPass:#program_id={n}#" for n in range(COUNT)), "epoch"]
    edges = [f"{10**9},begin,{n},1,1,{name}\n{10**9},end,{n},,," for n, name in enumerate(names)]
    files = {"regions.csv": ["elapsed_ns,edge,pass,pid,thread,name", *edges]}
    write_job(monitor, 1, lambda rank: files)
    counts = {each["name"]: each["count"] for each in monitor.report("r0.csv")["regions"]}
    assert (counts["epoch"], counts["(further names of libraries)"]) == (1, COUNT - 2048)
