import re
import shutil

import pytest

from harness import python


def with_fixed_time(text):
    return re.sub(r"time : \d\.\d", "time : T", text)


def test_the_summary_opens_with_the_originals_block(monitor):
    monitor.pretend(gpus=[{"power_w": 86.3}, {}])
    assert with_fixed_time(monitor.run("-r", "echo", "job's").stdout).startswith(
        "job's\n"
        "##### GPU Monitoring result #####\n"
        "-       time : T [s]\n"
        "## GPU 0\n"
        "-   max temp : 53.0 [C]\n"
        "-  max power : 86.3 [W]\n"
        "-    max mem : 3.81446e+00 [GB]\n"
        "## GPU 1\n"
    )


def test_the_sections_style_is_the_originals_later_layout_and_no_more(monitor):
    text = monitor.run("-r", "--result-style", "sections", "true").stdout
    assert with_fixed_time(text) == (
        "##### GPU Monitoring result #####\n"
        "-       time : T [s]\n"
        "## ----- GPU 0 -----\n"
        "# Temperature\n- max : 53.0 [C]\n- avg : 53.0 [C]\n"
        "# Power\n- max : 150.0 [W]\n- avg : 150.0 [W]\n"
        "# Memory\n- max : 3.81446e+00 [GB]\n"
    )
    assert monitor.run("report", "--result-style", "sections").stdout == text


def test_report_prints_what_r_printed(monitor):
    steps = [{"cue": "steps", "at": 0.13 * n, "watts": 100 + 37 * (n % 5)} for n in range(30)]
    lost = {"gpu": 1, "code": 15, "cue": "lost"}
    monitor.pretend(gpus=[{"power_steps": steps}, {"gpm": False}], faults=[lost])
    with monitor.holding("-r") as job:
        monitor.cue("steps")
        monitor.next_row(after_s=2)  # by then, the live analysis has released its first records
        monitor.cue("lost")
        monitor.wait_for_event("gpu_lost")
        monitor.next_row()
    assert monitor.run("report", "gpu.csv").stdout == job.stdout
    assert monitor.run("report", "gpu.csv.d/").stdout == job.stdout


def test_the_json_has_the_contracts_keys(monitor):
    monitor.run("sleep", 0.5)
    report = monitor.report()
    gpu = report["gpus"][0]
    assert (report["format"], report["command"]) == (1, ["sleep", "0.5"])
    assert (report["exit_code"], report["signal"], report["complete"]) == (0, None, True)
    assert report["energy_j"] == gpu["energy_j"] == pytest.approx(150 * report["elapsed_s"])
    assert (gpu["index"], gpu["name"], gpu["uuid"][:6]) == (0, "Stand-in H200", "GPU-00")
    assert gpu["host"]
    assert gpu["metrics"]["power"] == {"min": 150, "mean": 150, "max": 150}
    assert all(
        isinstance(report[key], list) for key in ("regions", "messages", "findings", "events")
    )


def test_the_command_stays_text(monitor):
    text = monitor.run("-r", *python("pass"), b"\x1b[31m\xff", 'a"b\n').stdout
    assert "\x1b" not in text
    assert monitor.report()["command"][-2:] == ["\x1b[31m\\xff", 'a"b\n']


def test_the_table_alone_gives_a_smaller_report(monitor):
    with monitor.holding():
        monitor.next_row("gpu0_sm_active", after_s=0.5)
    shutil.rmtree(monitor.folder / "gpu.csv.d")
    report = monitor.report()
    assert report["energy_j"] == pytest.approx(150 * report["elapsed_s"], rel=0.01)
    assert report["gpus"][0]["metrics"]["sm_active"]["mean"] == 0.6
    assert (report["complete"], report["gpus"][0]["name"]) == (None, None)


def test_another_runs_folder_is_not_mixed_in(monitor):
    monitor.run("-o", "other.csv", "sleep", 0.2)
    monitor.run("false", status=1)
    shutil.copy(monitor.folder / "other.csv", monitor.folder / "gpu.csv")
    assert monitor.report()["exit_code"] is None
    assert "another run's" in monitor.run("report").stdout


def test_a_recording_reads_while_it_is_written(monitor):
    monitor.start("sleep", 60)
    monitor.wait_for_rows(3)
    assert monitor.report()["complete"] is False


def test_a_newer_format_is_refused(monitor):
    monitor.run("true")
    run = monitor.folder / "gpu.csv.d/run.jsonl"
    run.write_text(run.read_text().replace('"format":1', '"format":2'))
    assert "needs a newer gpu_monitor" in monitor.run("report", status=1).stderr


def test_a_damaged_event_costs_only_itself(monitor):
    monitor.run("true")
    (monitor.folder / "gpu.csv.d/events.jsonl").write_text('\0\0\n{"kind": "xid", "code": 31}\n')
    assert "line 1" in monitor.events("gap")[0]["text"]
    assert monitor.events("xid")[0]["code"] == 31
