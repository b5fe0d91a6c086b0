import io
import json
import os
import select
import signal
import time

import pandas as pd
import pytest

from harness import burst, cue_command, wait_for

ORIGINAL = ["temp", "power", "memory_usage"]
OURS = {
    "util": 1,
    "memory_util": 0.4,
    "gr_engine_active": 0.99,
    "sm_active": 0.6,
    "sm_occupancy": 0.25,
    "tensor_active": 0.05,
    "fp64_active": 0.01,
    "fp32_active": 0.415,
    "fp16_active": 0.02,
    "dram_active": 0.5,
    "dram_bandwidth": 3201e6 * 6016 / 8,
    "pcie_rx": 200 * 2**20,
    "pcie_tx": 100 * 2**20,
    "nvlink_rx": 300 * 2**20,
    "nvlink_tx": 400 * 2**20,
    "memory_free": 75_585_540_000,
    "memory_total": 80e9,
    "job_memory": 0,
    "sm_clock": 1755,
    "memory_clock": 3201,
    "memory_temp": 60,
    "throttle": "none",
}


def test_the_table_has_the_originals_columns_and_then_ours(monitor):
    monitor.pretend(gpus=[{}] * 5)
    before = time.time()
    with monitor.holding("-g", "0,2,4") as job:
        job.do("echo $$")
        monitor.next_row(*(f"gpu4_{name}" for name in [*ORIGINAL, *OURS]), after_s=1)
    table = monitor.table()
    assert list(table) == [
        "index",
        "date",
        "elapsed_time",
        *(f"gpu{n}_{name}" for n in (0, 2, 4) for name in ORIGINAL),
        "pid",
        "vsize",
        *(f"gpu{n}_{name}" for n in (0, 2, 4) for name in OURS),
        "cpu",
        "rss",
        "message",
    ]
    assert list(table["index"]) == list(range(len(table)))
    assert table.date.between(int(before), time.time()).all()
    assert table.elapsed_time.diff().median() == pytest.approx(100_000, rel=0.05)
    assert set(table.pid) == {int(job.stdout)}
    assert table.vsize.median() > table.rss.median() > 0
    expected = {"temp": 57, "power": 150, "memory_usage": 3_814_460_000, **OURS}
    assert {name: set(table[f"gpu4_{name}"].dropna()) for name in expected} == {
        name: {value} for name, value in expected.items()
    }
    assert job.stderr == ""


def columns_of_gpu0(monitor):
    return {name[5:] for name in monitor.table() if name.startswith("gpu0_")}


def test_basic_leaves_the_costly_calls_out(monitor):
    log = monitor.folder / "calls"
    monitor.pretend(call_log=str(log))
    monitor.run("--metrics", "basic", "sleep", 0.3)
    assert {"util", "sm_clock", "throttle"} < columns_of_gpu0(monitor)
    assert not {"sm_active", "job_memory", "pcie_rx"} & columns_of_gpu0(monitor)
    for costly in ("Gpm", "RunningProcesses", "GetSamples", "PcieThroughput"):
        assert costly not in log.read_text()


def test_metrics_takes_our_names_and_dcgms(monitor):
    with monitor.holding("--metrics", "util,DCGM_FI_PROF_SM_ACTIVE,dram_bandwidth"):
        monitor.next_row("gpu0_dram_bandwidth")
    assert columns_of_gpu0(monitor) == {*ORIGINAL, "util", "sm_active", "dram_bandwidth"}
    assert monitor.table().gpu0_dram_bandwidth.max() == OURS["dram_bandwidth"]
    assert "cpu" not in monitor.table()


def test_each_query_keeps_its_own_cadence(monitor):
    log = monitor.folder / "calls"
    monitor.pretend(call_log=str(log))
    with monitor.holding("-i", 10):
        monitor.wait_for_rows(150)
    times = pd.read_csv(log, sep=" ", names=["t", "name"]).groupby("name").t
    calls = times.count()
    each_row = times.get_group("nvmlDeviceGetTemperature")[1:]  # without its trial
    seconds = each_row.max() - each_row.min()
    assert each_row.diff().median() < 0.02
    assert calls["nvmlGpmSampleGet"] <= 10 * seconds + 4
    assert calls["gpm:1"] <= seconds + 2
    assert calls["nvmlDeviceGetSamples"] <= seconds + 4
    assert calls["nvmlDeviceGetTotalEnergyConsumption"] == 3  # its trial, the start and the end


def test_the_folder_keeps_facts_and_only_harmless_variables(monitor):
    monitor.env.update(CUDA_MODULE_LOADING="LAZY", SLURM_JOB_ID="9", API_TOKEN="s3cret")
    monitor.run("sh", "-c", "sleep 0.5; exit 3", status=3)
    folder = monitor.folder / "gpu.csv.d"
    start, end = map(json.loads, (folder / "run.jsonl").read_text().splitlines())
    assert start["format"] == 1
    assert start["environment"] == {"CUDA_MODULE_LOADING": "LAZY", "SLURM_JOB_ID": "9"}
    assert end["exit_code"] == 3
    assert not any("s3cret" in path.read_text() for path in folder.iterdir())
    device = pd.read_json(folder / "devices.jsonl", lines=True).iloc[0]
    assert (device.sm_count, device.peak_dram_bytes_per_s) == (132, 2 * OURS["dram_bandwidth"])
    power = pd.read_csv(folder / "power.csv")
    assert power.elapsed_time.diff().dropna().between(19_000, 21_000).all()
    assert power.elapsed_time.min() < 0 < end["elapsed_s"] * 1e6 < power.elapsed_time.max()


def test_a_new_run_replaces_only_its_own_files(monitor):
    monitor.run("--max-size", "1K", "sleep", 0.3)
    notes = monitor.folder / "gpu.csv.d/notes.txt"
    notes.write_text("mine")
    monitor.run("true")
    assert notes.read_text() == "mine"
    assert monitor.report()["command"] == ["true"]
    assert monitor.files() == ["gpu.csv", "gpu.csv.d"]


def test_even_the_shortest_job_gets_a_row(monitor):
    monitor.run("true")
    assert monitor.table().gpu0_temp[0] == 53


@pytest.mark.parametrize(
    "script",
    [
        '$GM -o /dev/stdout sh -c "$JOB"',
        '$GM -o /dev/stdout sh -c "$JOB" >out; cat out; rm out',
        '$GM -o >(cat) sh -c "$JOB" | cat',
        'mkfifo pipe; cat pipe & $GM -o pipe sh -c "$JOB"; wait; rm pipe',
    ],
)
def test_a_stream_gets_the_table_and_no_folder(monitor, script, tmp_path_factory):
    # The job cannot see the rows, so it counts the readings that go into them, after their trial.
    log = tmp_path_factory.mktemp("driver") / "calls"
    monitor.pretend(call_log=str(log))
    monitor.env["JOB"] = f"until [ $(grep -sc GetTemperature {log}) -gt 4 ]; do sleep 0.05; done"
    assert len(pd.read_csv(io.StringIO(monitor.shell(script).stdout))) >= 3
    assert monitor.files() == []


def test_a_summary_needs_no_file(monitor):
    assert "max temp : 53.0" in monitor.run("-r", "-o", "/dev/null", "sleep", 0.2).stdout


def test_a_second_run_on_a_file_in_use_says_where_it_writes(monitor):
    first = monitor.start("sleep", 60)
    monitor.wait_for_rows(1)
    other = monitor.run("true").stderr.split("'")[-2]
    assert other != "gpu.csv"
    assert monitor.report(other)["command"] == ["true"]
    first.terminate()
    first.communicate()
    assert monitor.report()["command"] == ["sleep", "60"]
    assert monitor.table().pid.nunique() == 1


def test_after_kill_9_of_everything_the_recording_reads(monitor):
    process = monitor.start("sleep", 60)
    monitor.wait_for_rows(21)
    time.sleep(0.35)
    processes = monitor.processes()
    killed_at = time.monotonic()
    for sent in (signal.SIGSTOP, signal.SIGKILL):
        for pid in processes:
            os.kill(pid, sent)
    process.communicate()
    report = monitor.report()
    start = json.loads((monitor.folder / "gpu.csv.d/run.jsonl").read_text())
    assert report["complete"] is False
    assert report["exit_code"] is None
    assert report["elapsed_s"] > killed_at - start["start_monotonic_s"] - 1
    assert report["energy_j"] == pytest.approx(150 * report["elapsed_s"], rel=0.01)


def test_max_size_is_kept_and_the_totals_stay_exact(monitor):
    monitor.pretend(gpus=[burst(watts=600, seconds=0.2)])
    with monitor.holding("-r", "-i", 2, "--max-size", "60K") as job:
        job.do("sleep 2")
        job.wait_for_warning("rows are thinned")
        job.do(f"{cue_command('burst')}; sleep 0.9")
    assert (
        sum(path.stat().st_size for path in monitor.folder.rglob("*.*") if path.is_file()) < 61440
    )
    assert "detail is dropped" in job.stderr
    table = monitor.table()
    assert list(table["index"]) == list(range(len(table)))
    assert table.elapsed_time.max() > 1.5e6
    report = monitor.report()
    assert report["energy_j"] == pytest.approx(150 * report["elapsed_s"] + 90, rel=0.005)
    assert not report["energy_partial"]
    assert monitor.run("report").stdout == job.stdout


def test_a_full_disk_costs_samples_only(monitor):
    with monitor.holding("-r", "-o", "/dev/full", status=4) as job:
        job.wait_for_warning("No space left on device")
        job.do("sleep 0.7")  # long enough for another batch to fail
    assert job.stderr.count("No space left on device") == 1
    assert "max temp : 53.0" in job.stdout


def test_a_quota_met_in_mid_row_leaves_whole_rows(monitor):
    job = "sleep 2; until grep -q large told; do sleep 0.05; done; exit 5"
    result = monitor.shell(f"ulimit -f 8; $GM -i 20 sh -c '{job}' 2>told")
    assert result.returncode == 5
    assert (monitor.folder / "told").read_text().count("File too large") == 1
    assert (monitor.folder / "gpu.csv").read_text().endswith(",\n")
    assert len(monitor.table()) > 10
    report = monitor.report()
    assert report["elapsed_s"] >= 2
    assert report["energy_j"] == pytest.approx(150 * report["elapsed_s"], rel=0.05)


def test_an_output_that_blocks_for_ever_holds_nothing_up(monitor):
    os.mkfifo(monitor.folder / "pipe")
    pipe = os.open(monitor.folder / "pipe", os.O_RDWR | os.O_NONBLOCK)
    with monitor.holding("-i", 1, "-o", "pipe", status=6) as job:
        wait_for(lambda: not select.select([], [pipe], [], 0)[1], "the pipe to fill")
        job.do("sleep 0.2")  # for rows that cannot fit in the pipe's last page
    os.close(pipe)
    assert "stuck" in job.stderr
    wait_for(lambda: not monitor.processes())


def test_a_deleted_table_is_missed_aloud(monitor):
    with monitor.holding() as job:
        monitor.wait_for_rows(1)
        job.do("rm gpu.csv")
    assert "has been deleted" in job.stderr


def test_a_dash_is_stdout_and_a_flag_is_no_file_name(monitor):
    assert monitor.run("-o", "-", "true").stdout.startswith("index,date,")
    assert "-o needs a value" in monitor.run("-o", "-r", "true", status=125).stderr
    assert monitor.files() == []


def test_totals_are_as_fresh_as_the_table_after_a_kill(monitor):
    monitor.start("-i", 2, "--max-size", "40K", "sleep", 60)
    totals = monitor.folder / "gpu.csv.d/totals.json"
    wait_for(totals.exists)
    monitor.kill_leftovers()
    assert monitor.report()["elapsed_s"] > monitor.table().elapsed_time.max() / 1e6 - 0.75
