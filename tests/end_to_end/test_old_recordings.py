"""What users recorded or built with an earlier release must work, whole, with this one."""

import json
import re

import pandas as pd
import pytest

from harness import FIXTURES

GOLDEN = FIXTURES / "release_1.0.0/reports"
RECORDINGS = sorted(
    str(path.relative_to(GOLDEN).with_suffix("")) for path in GOLDEN.rglob("*.json")
)
FILLED = re.compile(
    r"/(phases|trace|last_regions|gpus/\d+/energy_counter_j"
    r"|regions/\d+/(mean_power_w|gpu|findings|undecided))"
)


def differences(old, new, path=""):
    """The path and old value wherever `new` lacks or changes one. Added keys are no difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(missing)"), f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(before, after, f"{path}/{index}")
    elif new != (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old):
        yield path, old


def test_every_recording_among_the_fixtures_has_a_golden_report():
    tables = [*FIXTURES.glob("known_loads/*.csv"), *FIXTURES.glob("other_tools/*.csv")]
    assert {str(path.relative_to(FIXTURES)) for path in tables} < set(RECORDINGS)


@pytest.mark.parametrize("recording", RECORDINGS)
def test_the_json_report_is_that_of_1_0_0_apart_from_added_keys(monitor, recording):
    top = recording.partition("/")[0]
    (monitor.folder / top).symlink_to(FIXTURES / top)  # reports hold the paths that they were given
    golden = json.loads((GOLDEN / f"{recording}.json").read_text())
    report = monitor.report(recording)
    changed = dict(differences(golden, report))
    # 1.0.0 gave the power column's mean here, and contradicted it with energy over time in text.
    for index, gpu in enumerate(report["gpus"]):
        if changed.pop(f"/gpus/{index}/metrics/power/mean", None):
            watts = gpu["energy_j"] / report["elapsed_s"]
            assert gpu["metrics"]["power"]["mean"] == pytest.approx(watts)
    # It also left these empty for merged ranks.
    if "ranks" in golden:
        changed = {path: old for path, old in changed.items() if old or not FILLED.fullmatch(path)}
    assert changed == {}


def test_a_program_built_against_the_headers_of_1_0_0_is_heard_and_can_measure(monitor):
    measured = json.loads(monitor.run(monitor.built("tests/release_1_0_client")).stdout)
    for report in (monitor.report(), measured):
        assert [message["text"] for message in report["messages"]] == ["from C++", "from C"]
        assert [region["name"] for region in report["regions"]] == ["outer", "inner"]
        assert report["regions"][1]["time_s"] >= 0.3
        assert report["regions"][1]["mean_power_w"] == pytest.approx(150, rel=0.01)


def test_format_1_from_an_h100(monitor):
    path = FIXTURES / "format_1/gpu.csv"
    report = monitor.report(path)
    (gpu,) = report["gpus"]
    table = pd.read_csv(path)
    assert report["command"] == ["./known_load", "half_sms", "2"]
    assert (report["exit_code"], report["complete"], report["elapsed_s"]) == (0, True, 2.424398)
    assert gpu["name"] == "NVIDIA H100 80GB HBM3"
    assert gpu["energy_j"] == pytest.approx(550, rel=0.01)
    assert "fine power samples" in gpu["energy_method"]
    numeric = [name for name in table.select_dtypes("number") if name.startswith("gpu0_")]
    assert {name: gpu["metrics"][name[5:]]["max"] for name in numeric} == {
        name: pytest.approx(table[name].max()) for name in numeric
    }
