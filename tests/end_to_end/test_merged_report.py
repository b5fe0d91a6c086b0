"""A merged report keeps its ranks apart, loses nothing silently, and reads well."""

import json
import re

import pytest

from tables import FULL, IDLE, write_rank

XID = {"t_s": 1, "kind": "xid", "text": "GPU 0 reported Xid 79", "gpu": 0, "code": 79}


def write_lines(monitor, rank, name, lines):
    (monitor.folder / f"r{rank}.csv.d" / name).write_text("".join(f"{each}\n" for each in lines))


def write_regions(monitor, rank, seconds):
    """Each region begins at 1 s. One whose length is None stays open."""
    edges = [(10**9, "begin", number, name) for number, name in enumerate(seconds)]
    edges += sorted(
        (round((1 + length) * 1e9), "end", number, "")
        for number, length in enumerate(seconds.values())
        if length
    )
    lines = [f"{t},{edge},{number},1,1,{name}" for t, edge, number, name in edges]
    write_lines(monitor, rank, "regions.csv", ["elapsed_ns,edge,pass,pid,thread,name", *lines])


def text(monitor, *flags):
    return " ".join(monitor.run("report", *flags, ".").stdout.split())


def what_went_wrong(monitor):
    page = monitor.run("report", "--markdown", "-", ".").stdout
    return re.findall(r"^\d+\. (.*)", page.split("What went wrong")[1].split("###")[0], re.M)


def write_ranks_in_regions(monitor, endings):
    for rank, (seconds, status) in enumerate(endings):
        gpus = {rank: FULL}
        write_rank(monitor.folder, rank, len(endings), f"n{rank}", gpus, rank, seconds, status)
        write_regions(monitor, rank, {f"step{rank}": None})
        write_lines(monitor, rank, "messages.jsonl", [json.dumps({"t_s": 2, "text": f"m{rank}"})])


def test_the_post_mortem_is_that_of_the_first_rank_to_fail(monitor):
    write_ranks_in_regions(monitor, [(9, 0), (3, 1), (5, 1)])
    assert what_went_wrong(monitor) == [
        "rank 1 on n1: open regions: step1",
        "rank 1 on n1: message at 3.0 s: m1",
    ]


def test_the_post_mortem_has_the_same_fault_of_two_hosts(monitor):
    write_ranks_in_regions(monitor, [(9, 0), (3, 1)])
    for rank in range(2):
        write_lines(monitor, rank, "events.jsonl", [json.dumps(XID)])
    lines = what_went_wrong(monitor)
    assert lines[0].startswith("rank 1 on n1: at 2.0 s, GPU 0 reported Xid 79")
    assert lines[-1].startswith("rank 0 on n0: at 1.0 s, GPU 0 reported Xid 79")


def test_if_no_rank_failed_the_post_mortem_is_that_of_the_rank_with_a_fault(monitor):
    write_ranks_in_regions(monitor, [(5, 0), (5, 0)])
    write_lines(monitor, 1, "events.jsonl", [json.dumps(XID)])
    assert [line.split(":")[0] for line in what_went_wrong(monitor)] == ["rank 1 on n1"] * 3


@pytest.mark.parametrize("ranks", [2, 6])
def test_the_longest_regions_are_kept_and_the_others_counted(monitor, ranks):
    for rank in range(ranks):
        write_rank(monitor.folder, rank, ranks, "n", {rank: FULL})
        short = {f"r{rank}.{number}": 0.001 for number in range(1200)}
        write_regions(monitor, rank, {**short, f"long{rank}": 1 + rank})
    report = monitor.report(".")
    names = [each["name"] for each in report["regions"]]
    assert names[:ranks] == [f"long{rank}" for rank in reversed(range(ranks))]
    assert (len(names), report["regions_omitted"]) == (1000, ranks * 1201 - 1000)
    assert f"leaves out the shortest {ranks * 1201 - 1000} names" in text(monitor)


def test_the_longest_kernels_keep_their_names(monitor):
    header = "begin_ns,duration_ns,operation,gpu,pid,stream,amount"
    header += ",grid_x,grid_y,grid_z,block_x,block_y,block_z"
    for rank in range(3):
        write_rank(monitor.folder, rank, 3, "n", {rank: FULL})
        ops = [{"id": n, "type": "kernel", "name": f"k{rank}.{n}"} for n in range(10_000)]
        write_lines(monitor, rank, "operations.jsonl", map(json.dumps, ops))
        runs = [f"{n * 10_000},{1000 * (1 + rank)},{n},0,1,7,,1,1,1,1,1,1" for n in range(10_000)]
        write_lines(monitor, rank, "trace.csv", [header, *runs])
    further, *named = monitor.report(".")["trace"]["kernels"]
    assert (further["name"], further["count"]) == ("(further kernels)", 10_000)
    assert {each["name"][:2] for each in named} == {"k1", "k2"}


@pytest.mark.parametrize(
    ("uuids", "start", "joules"), [("AB", 0, [1000, 1000]), ("AA", 0, [1000]), ("AA", 5, [None])]
)
def test_the_energy_counter_is_known_unless_ranks_overlap_in_part(monitor, uuids, start, joules):
    for rank, uuid in enumerate(uuids):
        write_rank(monitor.folder, rank, 2, "n", {uuid: FULL}, start=start * rank)
        readings = [f"{t * 10**6},0,{t * 100}" for t in range(11)]
        write_lines(monitor, rank, "energy.csv", ["elapsed_time,gpu,counter_j", *readings])
    assert [gpu["energy_counter_j"] for gpu in monitor.report(".")["gpus"]] == pytest.approx(joules)


def test_a_region_has_a_gpu_if_all_its_ranks_have_that_one(monitor):
    for rank in range(2):
        write_rank(monitor.folder, rank, 2, f"n{rank}", {f"{rank}a": IDLE, f"{rank}b": FULL})
        write_regions(monitor, rank, {"both": 3, f"only{rank}": 3})
    gpus = {each["name"]: each["gpu"] for each in monitor.report(".")["regions"]}
    assert gpus == {"both": None, "only0": 1, "only1": 1}


def test_a_pooled_finding_lists_every_gpu_that_has_it(monitor):
    write_rank(monitor.folder, 0, 2, "n0", {"A": FULL, "B": IDLE})
    write_rank(monitor.folder, 1, 2, "n1", {"C": IDLE, "D": FULL})
    (found,) = (each for each in monitor.report(".")["findings"] if each["id"] == "compute_bound")
    assert (found["gpus"], found["evidence"]["gpu_count"]) == ([0, 1], 2)


def test_what_is_undecided_in_each_rank_is_said_once_or_counted(monitor):
    for rank in range(21):
        write_rank(monitor.folder, rank, 21, "n", {rank: {"util": 1 - max(rank - 1, 0) / 100}})
    (sentence,) = monitor.report("r0.csv")["undecided"]
    lines = monitor.report(".")["undecided"]
    assert lines[0] == f"In rank 0 on n and 1 more: {sentence}"
    assert len(set(lines)) == 17
    assert "leaves out 4 more" in lines[-1]


def test_gpus_with_one_host_and_index_are_told_apart_alike_everywhere(monitor):
    for rank, load in enumerate([0.3, 0.9]):
        write_rank(monitor.folder, rank, 2, "n", {rank: {**FULL, "sm_active": load}})
    shown = monitor.run("report", ".").stdout
    assert re.findall(r"^n GPU 0 #(\d)", shown, re.M) == ["1", "2"] * 2
    assert "n GPU 0 #2 (rank 1) was 90% active" in shown


def test_one_recording_of_two_ranks_reads_as_a_merged_job_and_in_the_singular(monitor):
    write_rank(monitor.folder, 0, 2, "n", {0: {**FULL, "job_memory": 1e9}}, status=1)
    shown = text(monitor)
    assert "rank's peak memory" in shown
    assert "No recording of rank 1: its outcome" in shown
    assert "In rank 0 on n: GPU 0 was" in shown
    assert "1 of 1" not in shown


def test_findings_that_do_not_fit_the_screen_are_named_once(monitor):
    # Each of three models has a most and a least active GPU.
    for rank, load in enumerate([0.1, 0.5, 0.95] * 3):
        write_rank(monitor.folder, rank, 9, f"n{rank}", {rank: {**FULL, "sm_active": load}})
        device = {"uuid": f"GPU-{rank}", "name": f"model {rank // 3}"}
        write_lines(monitor, rank, "devices.jsonl", [json.dumps(device)])
    assert "Also 1 more straggler finding, " in text(monitor)
