"""A program that measures itself, through the C++ and C APIs."""

import json
import re
from pathlib import Path

import pytest

from harness import FOR_EVER, ROOT, burst, python


def use(monitor, name, status=0):
    return monitor.bare(monitor.built("tests/api_client"), name, status=status)


def test_the_originals_integral_is_right_though_the_burst_falls_between_samples(monitor):
    monitor.pretend(gpus=[burst(watts=650, seconds=0.05)])
    on_caller, count, temp, memory, seconds, joules, function_s = map(
        float, use(monitor, "original").stdout.split()
    )
    assert on_caller
    assert count == seconds // 0.4 + 2  # one sample at each interval from 0, and one at the end
    assert (temp, memory) == (53, 3_814_460_000)
    assert 1 <= seconds < function_s + 0.2
    assert joules == pytest.approx(150 * seconds + 25, rel=0.01)


@pytest.mark.parametrize(
    ("variables", "last_name", "index"),
    [
        ({}, "A", 0),
        ({"CUDA_VISIBLE_DEVICES": "1,0"}, "A", 1),
        ({"CURRENT_DEVICE": "0"}, "A", 2),
        ({}, "a faster card", 2),
    ],
)
def test_the_originals_function_measures_the_current_cuda_device(
    monitor, variables, last_name, index
):
    monitor.pretend(gpus=[{"name": "A"}, {"name": "A"}, {"name": last_name}])
    monitor.env["LD_LIBRARY_PATH"] += ":" + monitor.built("tests/fake_cuda")
    monitor.env.update(variables)
    assert int(use(monitor, "original").stdout.split()[2]) == 53 + index


def test_an_exception_is_passed_on(monitor):
    assert use(monitor, "throws").stdout == "mine"


def test_measurements_nest_and_give_the_command_lines_summary(monitor):
    monitor.pretend(gpus=[{}, {"power_w": 100}])
    inner, outer = json.loads(use(monitor, "nested").stdout)
    assert outer == monitor.report("outer.csv")
    assert monitor.files() == ["outer.csv", "outer.csv.d"]
    assert (len(inner["messages"]), len(outer["messages"])) == (0, 1)
    for run, watts in (inner, 100), (outer, 250):
        (region,) = run["regions"]
        assert run["energy_j"] == pytest.approx(watts * run["elapsed_s"])
        assert region["energy_j"] == pytest.approx(watts * region["time_s"])
        assert region["unfinished"] == 0


def test_a_wrapper_outside_hears_the_same_regions(monitor):
    monitor.pretend(gpus=[{}, {}])
    inner, _ = json.loads(monitor.run(monitor.built("tests/api_client"), "nested").stdout)
    assert monitor.regions()["both"]["time_s"] == inner["regions"][0]["time_s"]


@pytest.mark.parametrize("faults", [[], [{"call": "GetSamples", "sleep_s": FOR_EVER}]])
@pytest.mark.parametrize("forks", [False, True])
def test_the_library_is_a_good_guest_through_fork_and_exit(monitor, request, faults, forks):
    if forks:
        request.getfixturevalue("unsanitized")  # a sanitizer's own locks stay held in the child
        monitor.env["FORKS"] = "1"
    monitor.pretend(faults=faults)
    assert use(monitor, "guest", status=5).stdout == "untouched" + ", refused" * forks
    assert monitor.report()["complete"]
    assert monitor.messages() == ["from a fork"] * forks


def test_no_gpu_is_a_clear_exception(monitor):
    monitor.pretend(faults=[{"call": "nvmlInit", "code": 9}])
    assert "driver is not loaded" in use(monitor, "original", status=11).stderr


def test_the_regions_example(monitor):
    monitor.run(monitor.built("examples/example_regions"))
    assert {name: r["count"] for name, r in monitor.regions().items()} == {"solve": 1, "step": 3}
    assert monitor.messages()[-1] == "step 2 done"


@pytest.mark.parametrize("name", ["example_measure", "example_measure_c"])
def test_the_measuring_examples(monitor, name):
    shown = monitor.bare(monitor.built(f"examples/{name}")).stdout
    lines = shown.splitlines()
    assert any(line.startswith("work ") and "150 W" in line for line in lines)
    joules = float(lines[-1].split()[0])
    seconds = float(re.findall(r"(?:time :|J in) ([\d.]+)", shown)[-1])
    assert joules >= 30
    assert joules == pytest.approx(150 * seconds, abs=7.6)  # the summary rounds its time to 0.1 s


def test_the_cuda_example_says_so_when_it_has_no_gpu(monitor):
    path = monitor.built("examples/example_saxpy")
    if not Path(path).exists():
        pytest.skip("it needs nvcc, and no sanitizer")
    monitor.env["CUDA_VISIBLE_DEVICES"] = ""
    assert monitor.bare(path, status=1).stderr.startswith("CUDA: ")


def test_the_python_example(monitor, unsanitized):
    shown = monitor.run(python("")[0], ROOT / "examples/epochs.py").stdout
    assert shown.endswith("J in steps\n")
    assert monitor.regions()["step"]["count"] == 4
