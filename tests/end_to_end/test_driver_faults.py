"""Whatever the driver does, the job runs, and a number is true or absent."""

import os
import signal

import pytest

from harness import FOR_EVER, cue_command, wait_for


def holding(monitor, *faults, options=(), **scenario):
    monitor.pretend(faults=list(faults), **scenario)
    return monitor.holding(*options, status=7)


def record(monitor, *faults, **settings):
    """Records until a fresh row has come, and returns the finished job."""
    with holding(monitor, *faults, **settings) as job:
        monitor.next_row()
    return job


def start_fault(monitor):
    """Gives the cue "fault" once the run has had half a second of healthy readings."""
    monitor.next_row("gpu0_temp", "gpu0_sm_active", "cpu", after_s=0.5)
    monitor.cue("fault")


def usual_interval_ms(table):
    """The median, which the pauses of a busy machine do not move."""
    return table.elapsed_time.diff().median() / 1000


def test_absent_memory_is_empty_not_zero_and_not_host_ram(monitor):
    result = record(monitor, {"call": "GetMemoryInfo", "code": 3}, options=["-r"])
    table = monitor.table()
    assert table.gpu0_memory_usage.isna().all()
    assert "gpu0_memory_total" not in table
    assert monitor.report()["gpus"][0]["metrics"]["memory_usage"] is None
    assert "max mem : n/a" in result.stdout
    assert len(monitor.events("unsupported")) == 1
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("fault", "column", "neighbour"),
    [
        ({"call": "field:82", "code": 999}, "memory_temp", "power"),
        ({"call": "gpm:3", "code": 999}, "sm_occupancy", "sm_active"),
        ({"call": "gpm:3", "nan": True}, "sm_occupancy", "sm_active"),
        ({"call": "gpm:10", "value": 250}, "dram_bandwidth", "sm_active"),
        ({"call": "GetUtilizationRates", "value": 4294967295}, "util", "memory_util"),
        ({"call": "GetTemperature", "value": 82505}, "temp", "power"),
        ({"call": "GetMemoryInfo", "value": 81e9}, "memory_usage", "memory_total"),
        ({"call": "ClocksReasons", "value": 4294967295}, "throttle", "sm_clock"),
    ],
)
def test_a_failed_or_false_item_empties_its_own_cell(monitor, fault, column, neighbour):
    with holding(monitor, fault):
        monitor.wait_for_event("query_failed" if "code" in fault else "invalid_value")
        monitor.next_row(f"gpu0_{neighbour}")
    assert monitor.table()[f"gpu0_{column}"].isna().all()


def test_false_values_are_counted_and_stay_out_of_the_statistics(monitor):
    with holding(monitor, {"call": "GetTemperature", "value": 82505, "cue": "fault"}):
        start_fault(monitor)
        monitor.wait_for_table(lambda table: table.gpu0_temp.isna().sum() > 1)
        monitor.withdraw_cue("fault")
        monitor.next_row("gpu0_temp")
    empty = monitor.table().gpu0_temp.isna().sum()
    assert monitor.report()["gpus"][0]["metrics"]["temp"] == {"min": 53, "mean": 53, "max": 53}
    assert f"{empty} false readings" in monitor.events("invalid_value")[-1]["text"]


def test_a_drivers_strings_stay_text(monitor):
    result = record(monitor, options=["-r"], gpus=[{"name": "H\x1b[2J200\n"}])
    assert r"H\x1b[2J200\n" in result.stdout


@pytest.mark.parametrize("interval", [1, 20, 100, 105])
def test_gpm_never_gives_a_false_zero(monitor, interval):
    with holding(monitor, options=["-i", interval]):
        monitor.next_row("gpu0_sm_active", after_s=1.2)  # a dozen of the driver's refreshes
    assert set(monitor.table().gpu0_sm_active.dropna()) == {0.6}


def test_gpm_counts_that_trail_their_timestamp_give_no_false_traffic(monitor):
    # Spans of two refreshes: one of a single refresh would read as zeros, which are caught anyway.
    with holding(monitor, options=["-i", 200], gpus=[{"late_gpm_every": 7}]):
        monitor.next_row("gpu0_dram_active", after_s=4)
    table = monitor.table().dropna(subset="gpu0_sm_active")
    table = table[table.elapsed_time > 900_000]  # the first span has none before it to compare with
    assert table.gpu0_sm_active.between(0.59, 0.6).all()
    assert table.gpu0_dram_active.isna().any()
    assert table.gpu0_dram_active.dropna().between(0.49, 0.5).all()
    assert (table.gpu0_pcie_rx.dropna() / 2**20).between(197, 200).all()


def test_the_engines_activity_never_outlasts_the_load_that_it_describes(monitor):
    with holding(monitor, gpus=[{"gpm_duty_refreshes": 7, "util": 0}]):
        monitor.next_row("gpu0_sm_active", after_s=4)
    table = monitor.table().dropna(subset="gpu0_sm_active")
    ratios = table.gpu0_gr_engine_active / table.gpu0_sm_active
    assert list(ratios) == pytest.approx([0.99 / 0.6] * len(table), rel=0.15)


def test_the_engines_activity_follows_kernels_that_hardly_touch_the_sms(monitor):
    with holding(monitor, gpus=[{"gpm_duty_refreshes": 7, "util": 0, "activity": 0.001}]):
        monitor.next_row("gpu0_sm_active", after_s=2.5)
    table = monitor.table().dropna(subset="gpu0_sm_active")
    assert table.gpu0_gr_engine_active[table.gpu0_sm_active > 0].min() > 0


def test_the_first_rows_do_not_show_the_work_that_ran_before_the_job(monitor):
    with holding(monitor, gpus=[{"util": 27}]):
        monitor.next_row("gpu0_util", after_s=0.5)
    table = monitor.table()
    assert table[table.elapsed_time < 330_000].gpu0_util.isna().all()
    assert table.gpu0_temp.notna().all()
    assert set(table.gpu0_util.dropna()) == {0.27}


def test_gpm_that_stays_at_zero_is_believed(monitor):
    with holding(monitor, {"call": "GpmSampleGet", "value": 0}):
        assert monitor.next_row("gpu0_sm_active").gpu0_sm_active == 0


def test_throttle_names_the_reasons_but_not_idling(monitor):
    reasons = {"call": "ClocksReasons", "value": 0x1 | 0x2 | 0x4 | 0x40, "cue": "fault"}
    with holding(monitor, reasons):
        start_fault(monitor)
        monitor.wait_for_table(lambda table: (table.gpu0_throttle != "none").sum() > 3)
    table = monitor.table()
    report = monitor.report()
    assert set(table.gpu0_throttle) == {"none", "sw_power_cap+hw_thermal"}
    began_s = table[table.gpu0_throttle != "none"].elapsed_time.min() / 1e6
    share = 1 - began_s / report["elapsed_s"]
    assert report["gpus"][0]["throttle"]["hw_thermal"] == pytest.approx(share, abs=0.15)


def test_cards_without_gpm_get_utilisation_and_traffic_off_the_tick(monitor):
    columns = [f"gpu7_{name}" for name in ("util", "pcie_rx", "pcie_tx", "nvlink_rx")]
    with holding(monitor, gpus=[{"gpm": False}] * 8, options=["-i", 50]):
        row = monitor.next_row(*columns, after_s=1.2)
    table = monitor.table()
    assert "gpu7_sm_active" not in table
    assert (row.gpu7_util, row.gpu7_memory_util) == (1, 0.4)
    assert (row.gpu7_pcie_rx, row.gpu7_pcie_tx) == (4000 * 1024, 3000 * 1024)
    assert table.gpu7_nvlink_rx.median() == pytest.approx(2000 * 1024, rel=0.05)
    assert usual_interval_ms(table) < 55  # on the tick, the blocking calls would make it 340


def test_an_old_driver_loses_only_its_missing_features(monitor):
    monitor.use_driver("fake_old_nvml")
    with holding(monitor) as job:
        row = monitor.next_row(
            "gpu0_power", "gpu0_throttle", "gpu0_job_memory", "gpu0_memory_usage"
        )
    assert job.stderr == ""
    assert (row.gpu0_power, row.gpu0_throttle, row.gpu0_job_memory) == (150, "none", 0)
    assert row.gpu0_memory_usage == 4_414_460_000
    notes = " ".join(event["text"] for event in monitor.events("note"))
    assert "reserve" in notes
    assert "driver's mean" in notes


def test_a_refused_struct_version_loses_only_that_feature(monitor):
    with holding(monitor, *({"call": call, "code": 25} for call in ("MemoryInfo_v2", "GpmQuery"))):
        monitor.next_row("gpu0_memory_usage", "gpu0_pcie_rx")
    assert "gpu0_sm_active" not in monitor.table()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"code": 18}, "version mismatch"),
        ({"code": 9}, "driver is not loaded"),
        ({"crash": True}, "SIGSEGV"),
        ({"sleep_s": FOR_EVER}, "has not answered"),
    ],
)
def test_if_init_fails_the_job_runs_with_one_clear_line(monitor, fault, cause):
    with holding(monitor, {"call": "nvmlInit", **fault}) as job:
        monitor.wait_for_table(lambda table: table.rss.count() > 10)
    assert cause in job.stderr
    assert job.stderr.count("\n") == 1
    assert monitor.report()["energy_j"] is None
    assert monitor.processes() == {}


def test_without_a_library_the_job_runs_unless_strict(monitor):
    monitor.use_driver("none")
    if "GPUs:\n  0:" in monitor.run("-h").stdout:
        pytest.skip("this machine has a real driver")
    assert "libnvidia-ml.so.1" in monitor.run("--strict", "touch", "ran", status=125).stderr
    assert monitor.files() == []
    assert monitor.run("touch", "ran").stderr.count("\n") == 1
    assert "ran" in monitor.files()


def test_a_driver_that_starts_slowly_is_recorded_from_when_it_answers(monitor):
    monitor.cue("fault")
    with holding(monitor, {"call": "nvmlInit", "sleep_s": FOR_EVER, "cue": "fault"}):
        early = monitor.wait_for_table(len)
        monitor.withdraw_cue("fault")
        assert monitor.next_row("gpu0_temp").gpu0_temp == 53
    table = monitor.table()
    assert list(table.elapsed_time[: len(early)]) == list(early.elapsed_time)
    assert table.gpu0_temp[: len(early)].isna().all()
    assert monitor.report()["gpus"][0]["name"] == "Stand-in H200"


def test_strict_waits_for_a_slow_driver(monitor):
    assert record(monitor, {"call": "nvmlInit", "sleep_s": 2.3}, options=["--strict"]).stderr == ""
    assert monitor.table().gpu0_temp[0] == 53


def test_a_lost_gpu_leaves_the_others_and_a_partial_total(monitor):
    fault = {"gpu": 1, "code": 15, "cue": "fault"}
    with holding(monitor, fault, gpus=[{}] * 4, options=["-r"]) as job:
        start_fault(monitor)
        monitor.next_row(after_s=monitor.wait_for_event("gpu_lost")["t_s"] + 0.7)
    table = monitor.table()
    report = monitor.report()
    (lost,) = monitor.events("gpu_lost")
    assert table[["gpu0_temp", "gpu2_temp", "gpu3_temp"]].notna().all().all()
    assert table.gpu1_temp[0] == 54
    assert table[table.elapsed_time > (lost["t_s"] + 0.01) * 1e6].gpu1_temp.isna().all()
    assert lost["gpu"] == 1
    assert [gpu["energy_partial"] for gpu in report["gpus"]] == [False, True, False, False]
    assert report["energy_partial"]
    assert "partial" in job.stdout
    assert job.stderr.partition("the job failed")[0].count("\n") == 1


def test_queries_that_fail_for_a_while_are_tried_again(monitor):
    with holding(monitor, {"code": 999, "cue": "fault"}) as job:
        start_fault(monitor)
        began_s = monitor.elapsed_s()
        monitor.next_row(after_s=began_s + 1.8)
        failing_until_s = monitor.elapsed_s()
        monitor.withdraw_cue("fault")
        ended_s = monitor.elapsed_s()
        monitor.next_row("gpu0_temp", "gpu0_sm_active")
    table = monitor.table()
    t_s = table.elapsed_time / 1e6
    assert table.gpu0_temp[t_s.between(began_s + 0.1, failing_until_s - 0.1)].isna().all()
    # A failing query waits an eighth of the time that it has been failing.
    assert t_s[table.gpu0_temp.isna()].max() < ended_s + (ended_s - began_s) / 8 + 0.25
    assert table.cpu[t_s > began_s].notna().all()
    assert monitor.events("recovered")
    assert job.stderr.count("\n") == 1


@pytest.mark.parametrize("from_the_start", [True, False])
@pytest.mark.parametrize(
    ("call", "lost"),
    [
        ("GetTemperature", ["gpu0_temp"]),
        ("GpmSampleGet", ["gpu0_sm_active"]),
        ("GetTotalEnergy", []),
    ],
)
def test_a_call_that_never_returns_costs_only_its_own_readings(monitor, call, lost, from_the_start):
    if from_the_start:
        monitor.cue("fault")
    fault = {"call": call, "gpu": 0, "sleep_s": FOR_EVER, "cue": "fault"}
    kept = {"gpu0_temp", "gpu0_power", "gpu1_temp", "gpu1_sm_active", "cpu"} - set(lost)
    with holding(monitor, fault, gpus=[{}, {}]) as job:
        if not from_the_start:
            start_fault(monitor)
        # Readings from before the fault have expired by then.
        monitor.next_row(*kept, without=lost, after_s=monitor.elapsed_s() + 1.1)
    assert "does not answer" in job.stderr
    assert monitor.report()["complete"]
    assert monitor.processes() == {}


def test_a_slow_call_is_moved_off_the_rows(monitor):
    with holding(monitor, {"call": "GetTemperature", "sleep_s": 0.06}, options=["-i", 20]):
        monitor.wait_for_rows(60)
    table = monitor.table()
    assert usual_interval_ms(table) < 25  # on the tick it would be over 60
    assert table.gpu0_temp.notna().mean() > 0.9


def test_a_crash_in_the_library_costs_samples_only(monitor):
    with holding(monitor, {"call": "GetTemperature", "crash": True, "cue": "fault"}) as job:
        start_fault(monitor)
        monitor.wait_for_event("crash", count=3)
        monitor.next_row("rss")
    table = monitor.table()
    assert "SIGSEGV" in job.stderr
    assert table.gpu0_temp[0] == 53
    assert table.elapsed_time.is_monotonic_increasing
    assert monitor.report()["exit_code"] == 7
    assert monitor.files() == ["gpu.csv", "gpu.csv.d"]
    wait_for(lambda: not monitor.processes())


def test_gpu_sampling_resumes_after_a_single_crash(monitor):
    with monitor.holding() as job:
        monitor.wait_for_rows(3)
        os.kill(monitor.sampler(), signal.SIGKILL)
        job.wait_for_warning("restarted")
        assert monitor.next_row("gpu0_sm_active").gpu0_sm_active == 0.6
    report = monitor.report()
    assert report["energy_j"] == pytest.approx(150 * report["elapsed_s"], rel=0.001)


def test_an_xid_is_recorded_even_when_it_comes_after_the_failed_job(monitor):
    monitor.pretend(xids=[{"cue": "xid", "at": 0.1, "code": 31}])
    result = monitor.run("sh", "-c", f"sleep 0.2; {cue_command('xid')}; exit 7", status=7)
    assert [event["code"] for event in monitor.events("xid")] == [31]
    assert "Xid 31" in result.stderr


def test_an_xid_outlives_the_crash_that_follows_it(monitor):
    crash = {"call": "GetTemperature", "crash": True, "cue": "fault", "start": 0.5}
    with holding(monitor, crash, xids=[{"cue": "fault", "code": 79}], options=["-i", 50]):
        monitor.next_row()  # a batch has just left, and the next is due after the crash
        monitor.cue("fault")
        monitor.wait_for_event("crash")
        monitor.withdraw_cue("fault")
    assert [event["code"] for event in monitor.events("xid")][:1] == [79]


def test_after_a_crash_the_healthy_gpus_keep_their_columns(monitor):
    with holding(monitor, {"gpu": 0, "code": 15, "cue": "fault"}, gpus=[{}] * 3):
        start_fault(monitor)
        monitor.wait_for_event("gpu_lost")
        os.kill(monitor.sampler(), signal.SIGKILL)
        monitor.wait_for_event("crash")
        row = monitor.next_row("gpu1_temp", "gpu2_temp")
    assert row.isna().gpu0_temp
    assert (row.gpu1_temp, row.gpu2_temp) == (54, 55)


@pytest.mark.parametrize("fault", [{"code": 15}, {"sleep_s": FOR_EVER}])
def test_a_gpu_that_is_broken_from_the_start_is_named_and_costs_only_itself(monitor, fault):
    monitor.env["CUDA_VISIBLE_DEVICES"] = "1"
    result = record(monitor, {"gpu": 1, **fault}, gpus=[{}] * 3, options=["--strict"])
    table = monitor.table()
    assert "GPU 1 is lost" in result.stderr
    assert table.gpu1_temp.isna().all()
    assert (table.gpu0_temp[0], table.gpu2_temp[0]) == (53, 55)
    assert monitor.report()["energy_partial"]


def test_crashes_in_a_costly_query_leave_the_basic_ones(monitor):
    with holding(monitor, {"call": "GpmSampleGet", "crash": True, "cue": "fault"}):
        start_fault(monitor)
        monitor.wait_for_event("crash", count=2)
        row = monitor.next_row("gpu0_temp")
    assert row.gpu0_temp == 53
    assert row.isna().gpu0_sm_active
    assert len(monitor.events("crash")) == 2


def test_a_spell_of_crashes_does_not_cost_the_rest_of_the_run(monitor):
    with holding(monitor, {"crash": True, "cue": "fault"}):
        start_fault(monitor)
        monitor.wait_for_event("crash", count=3)
        monitor.withdraw_cue("fault")
        assert monitor.next_row("gpu0_sm_active").gpu0_sm_active == 0.6
    assert len(monitor.events("crash")) == 3


def test_a_metric_asked_for_by_name_is_missed_aloud(monitor):
    result = record(monitor, gpus=[{"gpm": False}], options=["--metrics", "sm_active,util"])
    assert "GPU 0 does not give sm_active;" in result.stderr
