"""MIG slices, on the stand-in. Slice N holds N + 1 GB, and is 60% / N active."""

import pytest

SLICE_3 = "MIG-00c0ffee-0000-1111-2222-000000000004"


def test_each_slice_has_its_memory_and_activity_and_the_card_the_power(monitor):
    monitor.pretend(gpus=[{"mig_slots": [1, 3]}], processes_file="held")
    expected = {
        "gpu0_power": 150,
        "gpu0_mig1_memory_usage": 2e9,
        "gpu0_mig3_memory_usage": 4e9,
        "gpu0_mig1_sm_active": 0.6,
        "gpu0_mig3_sm_active": 0.2,
        "gpu0_mig1_job_memory": 5000,
    }
    with monitor.holding("-r") as job:
        job.do("echo 101 $$ 5000 compute >held; gpu_monitor mark --begin r")
        monitor.wait_for_table(lambda table: table.gpu0_mig1_job_memory.max() > 0)
        row = monitor.next_row(*expected, after_s=1.2)
    assert dict(row[list(expected)]) == expected
    assert list(row.index[3:8]) == ["gpu0_temp", "gpu0_power", "gpu0_memory_usage", "pid", "vsize"]
    assert not {"gpu0_mig1_power", "gpu0_util", "gpu0_sm_active"} & set(row.index)
    assert job.stdout.count("## GPU 0") == 1
    assert "6.00000e+00 [GB]" in job.stdout
    assert job.stderr == ""
    assert "the whole card's" in job.stdout
    assert monitor.run("report").stdout == job.stdout
    report = monitor.report()
    assert report["energy_j"] == pytest.approx(150 * report["elapsed_s"], rel=0.01)
    assert report["energy_partial"] is False
    assert report["regions"][0]["energy_partial"] is False
    assert any("GPU 0 MIG 3" in finding["text"] for finding in report["findings"])
    (monitor.folder / "gpu.csv").rename(monitor.folder / "alone.csv")
    assert [gpu["mig"] for gpu in monitor.report("alone.csv")["gpus"]] == [None, 1, 3]


@pytest.mark.parametrize("how", ["flag", "variable"])
def test_a_slices_uuid_selects_it_alone(monitor, how):
    monitor.pretend(gpus=[{"mig_slots": [1, 3]}, {}])
    monitor.env["CUDA_VISIBLE_DEVICES"] = SLICE_3 if how == "variable" else "1"
    monitor.run(*(["-g", SLICE_3] if how == "flag" else []), "true")
    assert [(gpu["index"], gpu["mig"]) for gpu in monitor.report()["gpus"]] == [(0, None), (0, 3)]


def test_an_a100s_slice_gives_memory_only(monitor):
    monitor.pretend(gpus=[{"mig_slots": [1], "gpm": False}])
    monitor.run("sleep", 0.3)
    assert all("memory" in name for name in monitor.report()["gpus"][1]["metrics"])
