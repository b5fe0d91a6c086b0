import pytest

from harness import burst, cue_command

NO_BUFFER = {"call": "GetSamples", "code": 3}
NO_COUNTER = {"call": "GetTotalEnergy", "code": 3}
NO_POWER = [{"call": "GetPowerUsage", "code": 3}, {"call": "field:186", "code": 3}]


def record(monitor, *options, **scenario):
    monitor.pretend(**scenario)
    with monitor.holding("-r", *options) as job:
        monitor.wait_for_rows(1)
        # The tests' tolerances allow for the counter's 0.1 s steps in a run of 2 s or more.
        job.do(f"sleep 0.8; {cue_command('burst')}; sleep 1.2")
    report = monitor.report()
    return report["gpus"][0], report["elapsed_s"], " ".join(job.stdout.split())


def test_the_buffer_sees_a_burst_that_falls_between_rows(monitor):
    gpu, seconds, _ = record(monitor, "-i", 5000, gpus=[burst(watts=650, seconds=0.2)])
    assert gpu["energy_j"] == pytest.approx(150 * seconds + 100, rel=0.003)
    assert gpu["energy_counter_j"] == pytest.approx(gpu["energy_j"], rel=0.06)
    assert "fine power samples" in gpu["energy_method"]
    assert gpu["energy_remark"] is None


def test_without_buffer_or_counter_power_is_integrated(monitor):
    gpu, seconds, text = record(monitor, faults=[NO_BUFFER, NO_COUNTER])
    assert gpu["energy_j"] == pytest.approx(150 * seconds, rel=0.001)
    assert "integral of the power column" in text


def test_sparse_rows_give_way_to_the_counter(monitor):
    gpu, seconds, _ = record(
        monitor, "-i", 5000, "--metrics", "basic", gpus=[burst(watts=650, seconds=0.6)]
    )
    assert gpu["energy_j"] == pytest.approx(150 * seconds + 300, rel=0.04)
    assert "counter" in gpu["energy_method"]


def test_the_counter_alone_will_do(monitor):
    gpu, seconds, _ = record(monitor, faults=[NO_BUFFER, *NO_POWER])
    assert gpu["energy_j"] == pytest.approx(150 * seconds, rel=0.06)


def test_with_no_source_energy_is_null(monitor):
    gpu, _, text = record(monitor, faults=[NO_BUFFER, NO_COUNTER, *NO_POWER])
    assert (gpu["energy_j"], gpu["energy_method"]) == (None, None)
    assert monitor.report()["energy_j"] is None
    assert "Energy unknown" in text


@pytest.mark.parametrize("rate", [0, 0.57])
def test_a_counter_that_disagrees_is_named_and_not_used(monitor, rate):
    gpu, seconds, text = record(monitor, gpus=[{"counter_rate": rate}])
    assert gpu["energy_j"] == pytest.approx(150 * seconds, rel=0.001)
    assert "disagree" in text
    assert "power is used" in text


def test_a_modules_counter_is_never_mixed_with_the_gpus_power(monitor):
    gpu, seconds, text = record(monitor, gpus=[{"module_extra_w": 100}])
    assert gpu["energy_j"] == pytest.approx(150 * seconds, rel=0.001)
    assert gpu["energy_counter_j"] is None
    assert "whole module" in text
    assert "disagree" not in text


@pytest.mark.parametrize("metrics", ["all", "basic"])
def test_power_agrees_with_energy_when_rows_are_sparse(monitor, metrics):
    gpu, seconds, _ = record(
        monitor, "-i", 5000, "--metrics", metrics, gpus=[burst(watts=650, seconds=0.6)]
    )
    power = gpu["metrics"]["power"]
    assert power["mean"] == pytest.approx(gpu["energy_j"] / seconds)
    assert power["max"] == pytest.approx(650 if metrics == "all" else power["mean"], abs=1)
