"""The windows of --explain, with a pretended CUDA job over the stand-in CUPTI."""

import json
import os
import re
import signal

import pandas as pd
import pytest

from harness import python

STEP = "kernel:a:1:300:0,kernel:b:2:100:0,sync,sleep:2"


@pytest.fixture
def rapid(monitor):
    """A monitor whose windows last 0.2 s, with as long between them."""
    monitor.env["GPU_MONITOR_RAPID_WINDOWS"] = "200"
    return monitor


def explain(monitor, *steps, flags=(), status=0):
    monitor.use_cuda()
    client = monitor.built("tests/cuda_client")
    return monitor.run("--explain", *flags, client, *steps, status=status)


def lines_of(monitor, name):
    path = monitor.folder / "gpu.csv.d" / name
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def digests(monitor):
    return lines_of(monitor, "windows.jsonl")


def texts(monitor, kind):
    return [event["text"] for event in lines_of(monitor, "events.jsonl") if event["kind"] == kind]


def counts_by_name(monitor, digest):
    names = {each["id"]: each["name"] for each in lines_of(monitor, "operations.jsonl")}
    return {names[each["op"]]: each["count"] for each in digest["ops"]}


def test_a_short_loop_gets_windows_with_untraced_time_between_them(monitor):
    shown = explain(monitor, f"loop:2:{STEP}").stdout
    first, second = digests(monitor)
    assert second["traced_from_s"] - first["traced_until_s"] >= 0.5
    for digest in (first, second):
        steps = digest["steps"]
        assert counts_by_name(monitor, digest) == {"a": steps, "b": 2 * steps}
        assert digest["kernels_s"] == pytest.approx(steps * 500e-6, abs=2e-6)
        assert sum(each["count"] for each in digest["waits"]) == steps
        assert digest["unexplained_idle_s"] == 0
    assert second["first_mark"]["number"] > first["last_mark"]["number"] + 3  # the untraced ones
    assert not (monitor.folder / "gpu.csv.d/trace.csv").exists()
    assert monitor.run("report").stdout == shown

    kept = lines_of(monitor, "steps.jsonl")
    assert [sorted(step["ops"]["duration_ns"]) for step in kept if not step["slow"]] == [
        pytest.approx([100_000, 100_000, 300_000], abs=2000)
    ] * 2
    events = json.loads(monitor.run("report", "--perfetto", "-").stdout)["traceEvents"]
    assert sum(e.get("name") == "a" for e in events) >= len(kept)


def test_a_window_waits_for_launches_while_the_gpu_runs_what_was_queued_before(monitor):
    burst = STEP.split(",")[:2] * 30
    explain(monitor, "loop:0:sync", "kernel:x:1:10:0", "sleep:3000", *burst, "sync", "sleep:600")
    (digest,) = digests(monitor)
    assert digest["steps"] >= 28
    assert digest["t_s"] - digest["traced_from_s"] < 0.1  # the wait is no part of it


def test_many_copies_end_a_windows_wait_too(monitor):
    copying = "loop:1:copy:1:1:1000:10,sync,sleep:1"
    explain(monitor, "loop:0:sync", "kernel:x:1:10:0", "sleep:2000", copying)
    assert digests(monitor)[0]["duration_s"] < 3  # the wait alone would last 8 s


@pytest.mark.parametrize("then", [";", "& sleep 2;"])
def test_a_waiting_window_gives_way_to_a_new_process(monitor, then):
    monitor.use_cuda()
    client = monitor.built("tests/cuda_client")
    first = f"{client} kernel:x:1:10:0 sleep:{2000 if then == ';' else 5000}"
    monitor.run("--explain", "sh", "-c", f"{first} {then} {client} loop:1:{STEP}; wait")
    assert digests(monitor)[0]["t_s"] < 7.5


def test_ranks_open_their_windows_on_the_wall_clocks_seconds(monitor):
    monitor.env.update(PMI_RANK="0", PMI_SIZE="2")
    explain(monitor, f"loop:1:{STEP}", flags=["-o", "%r.csv"])
    folder = monitor.folder / "0.csv.d"
    start = json.loads((folder / "run.jsonl").read_text().splitlines()[0])["start_unix_s"]
    digest = json.loads((folder / "windows.jsonl").read_text())
    assert (start + digest["traced_from_s"] + 0.001) % 1 < 0.25


def test_no_window_opens_while_the_gpu_is_idle(rapid):
    rapid.pretend(gpus=[{"util": 0, "activity": 0}])
    explain(rapid, "sleep:1000", "kernel:a:5:10:0", "sync")
    assert not any("opened" in text for text in texts(rapid, "note"))
    assert [text[:22] for text in texts(rapid, "gap")] == ["--explain saw no work:"]


def test_without_readings_windows_open_once_cuda_has_started(rapid):
    rapid.pretend(gpus=[])
    explain(rapid, f"loop:1:{STEP}")
    assert [digest["gpu"] for digest in digests(rapid)] == [None]


def test_a_job_that_never_synchronises_gets_windows_and_a_graph_is_marked_by_its_calls(rapid):
    explain(rapid, "loop:2:graph:g:10:20,sleep:2")
    for digest in digests(rapid):
        assert digest["first_mark"]["counts_calls"]
        assert digest["numbered_launches"] == pytest.approx(digest["graph_launches"], abs=1)
    assert len(digests(rapid)) == 2


def test_a_pending_collective_does_not_hold_a_window_up(rapid):
    explain(rapid, "loop:2:kernel:ncclDevKernel_AllReduce:1:3000:0,sleep:4")
    assert len(digests(rapid)) == 2
    assert any("stays attached" in text for text in texts(rapid, "note"))


def test_several_threads(rapid):
    threads = [f"thread:loop:2:kernel:{name}:2:50:0,sync,sleep:3" for name in "ab"]
    explain(rapid, *threads, "join")
    assert [set(counts_by_name(rapid, digest)) for digest in digests(rapid)] == [{"a", "b"}] * 2


def test_processes_on_one_gpu_share_a_digest_and_a_fork_does_no_harm(rapid):
    rapid.use_cuda()
    script = '"$0" loop:3:kernel:a:1:9:0,sync,sleep:2 & "$0" loop:3:kernel:b:1:9:0,sync,fork; wait'
    rapid.run("--explain", "sh", "-c", script, rapid.built("tests/cuda_client"))
    assert {"a", "b"} in [set(counts_by_name(rapid, digest)) for digest in digests(rapid)]


@pytest.mark.parametrize(("ending", "status"), [("exit:0", 0), ("abort", -signal.SIGABRT)])
def test_a_window_that_the_jobs_end_cuts_short_keeps_what_is_known(monitor, ending, status):
    monitor.env["GPU_MONITOR_RAPID_WINDOWS"] = "800"
    steps = ["until_traced:sleep:1", "sleep:30", *STEP.split(",") * 20, "sleep:200"]
    explain(monitor, *steps, "kernel:last:1:9000000:0", ending, status=status)
    (digest,) = digests(monitor)
    assert set(counts_by_name(monitor, digest)) == {"a", "b"}
    assert digest["steps"] >= 15
    assert ["last" in text for text in texts(monitor, "suspects")] == [True]


def test_a_crash_outside_a_window_has_no_suspects(rapid):
    steps = ["loop:1:kernel:a:1:100:0,sleep:2", "kernel:b:1:9000000:0", "abort"]
    explain(rapid, *steps, status=-signal.SIGABRT)
    assert (len(digests(rapid)), texts(rapid, "suspects")) == (1, [])


@pytest.mark.parametrize("first", [f"until_traced:{STEP}", f"loop:1:{STEP}"], ids=["in", "after"])
def test_the_jobs_own_profiler_gets_cupti_and_ends_the_windows(rapid, first):
    result = explain(rapid, first, "profiler", "sleep:900", "sync")
    assert result.stdout.startswith("0\n")
    assert "a profiler of its own, so --explain opens no more windows" in result.stderr
    assert not any(re.search("opened [2-9]", text) for text in texts(rapid, "note"))


def test_a_profiler_that_starts_before_any_window_gets_cupti(rapid):
    result = explain(rapid, "profiler", "sleep:1500", "kernel:a:1:1:0")
    assert result.stdout.startswith("0\n")
    assert "a profiler of its own, so --explain opens no more windows" in result.stderr


def test_trace_says_that_it_displaced_the_jobs_profiler(monitor):
    monitor.use_cuda()
    result = monitor.run("--trace", monitor.built("tests/cuda_client"), "profiler")
    assert (result.stdout, "own profiler gets no CUDA events" in result.stderr) == ("39\n", True)


def test_with_trace_cupti_stays_and_both_are_recorded(rapid):
    explain(
        rapid,
        "until_traced:sleep:1",
        *["kernel:a:1:9:0", "sync", "sleep:5"] * 250,
        flags=["--trace"],
    )
    assert len(pd.read_csv(rapid.folder / "gpu.csv.d/trace.csv")) == 250
    assert sum(each["count"] for digest in digests(rapid) for each in digest["waits"]) > 0


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["--gpu-core", "true"], "dumps no core under CUPTI"),
        (["--pid", os.getpid(), "--duration", "0.2"], "need a command"),
    ],
)
def test_where_windows_cannot_work_a_line_says_why_and_the_rest_goes_on(monitor, words, why):
    result = monitor.run("--explain", *words)
    (line,) = (line for line in result.stderr.splitlines() if "--explain" in line)
    assert why in line
    assert len(monitor.table()) > 0


def test_every_kind_of_call_is_noted_and_kept_windows_give_the_same_digests(rapid):
    rapid.env["GPU_MONITOR_KEEP_WINDOWS"] = "kept"
    calls = ["cuEventSynchronize", "cuMemAlloc_v2", "cuMemFree_v2", "cuModuleLoadData"]
    step = ",".join(["graph:g:5:9,copy:1:1:8:9", *(f"call:{name}:0" for name in calls), STEP])
    explain(rapid, f"loop:1:{step}")
    (kept,) = (rapid.folder / "kept").iterdir()
    assert set(re.findall(r"^call (\d)", kept.read_text(), flags=re.M)) == set("012345")
    live = digests(rapid)
    (rapid.folder / "gpu.csv.d/windows.jsonl").unlink()
    rapid.bare(rapid.built("tests/redigest"), "kept", "gpu.csv")
    assert (digests(rapid), len(live)) == (live, 1)


def test_nvtx_ranges_are_recorded_and_its_marks_are_not(monitor):
    monitor.run("--explain", monitor.built("tests/nvtx_client"))
    assert (monitor.regions()["narrow"]["count"], monitor.messages()) == (2, [])


FLOOD = """
import gpu_monitor, nvtx, time
for n in range(1500):
    with nvtx.annotate("x" * 3000), gpu_monitor.region("own"): time.sleep(0.0005)
with nvtx.annotate("rare"): pass
"""


def test_frequent_nvtx_ranges_stop_and_the_jobs_own_regions_go_on(monitor, unsanitized):
    monitor.run("--explain", *python(FLOOD))
    regions = monitor.regions()
    assert (regions["own"]["count"], regions["rare"]["count"]) == (1500, 1)
    assert (monitor.folder / "gpu.csv.d/regions.csv").stat().st_size < 3e6
    assert sum("too many NVTX" in text for text in texts(monitor, "gap")) == 1


def test_doctor_says_that_windows_can_open(monitor):
    monitor.use_cuda()
    checks = json.loads(monitor.run("doctor", "--json").stdout)["checks"]
    assert ["can open" in check["text"] for check in checks if check["id"] == "explain"] == [True]
