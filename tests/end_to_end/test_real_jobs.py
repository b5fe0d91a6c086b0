"""What --explain, --memory and the comparison of ranks say of recordings made on real GPUs."""

import itertools
import json
import re

import pytest

import diagnosis
import memory_scores
import ranks
from diagnosis_fixtures import kept_tables
from explain_scores import Explanation
from harness import FIXTURES, ROOT
from job_runs import truth_of
from measuring import Build
from step_times import StepTimes, windows_of

FOLDERS = ("explained", "memory", "ranks", "tutorial")
RANK_CASES = {case.name: case for case in (*ranks.FIRST, *ranks.MORE)}
# The host ran these at an even speed, so a few seconds of them have a true step to compare with.
EVEN_JOBS = ("gradient_norms", "host_forcing", "residual_check", "several_stalls", "training")


def names_in(folder):
    return sorted(path.name.split(".")[0] for path in (FIXTURES / folder).glob("*.tar.xz"))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("real")
    for folder in FOLDERS:
        kept_tables(FIXTURES / folder, scratch)
    return scratch


def explanation(monitor, table):
    truth = truth_of(table)
    return Explanation(truth, monitor.report(table), StepTimes(truth, windows_of(table)))


@pytest.mark.parametrize("name", names_in("explained"))
def test_the_first_finding_is_right_and_none_is_wrong(monitor, build_dir, unpacked, name):
    table = unpacked / f"{name}.explained.csv"
    if "case" in truth_of(table):
        assert diagnosis.score(Build(build_dir), table).mistakes == 0
        return
    said = explanation(monitor, table)
    assert said.is_first_right()
    assert said.wrong_findings() == []


@pytest.mark.parametrize("name", EVEN_JOBS)
def test_the_step_its_stalls_and_its_regions_meet_their_targets(monitor, unpacked, name):
    figures = explanation(monitor, unpacked / f"{name}.explained.csv").figures()
    assert [each for each in figures if not each.is_met] == []


def test_tracing_is_taken_out_of_a_step_that_is_one_graph(monitor, unpacked):
    step = monitor.report(unpacked / "tiny_graph.explained.csv")["steady"]["step"]
    assert step["median_s"] == pytest.approx(113.7e-6, rel=0.03)  # traced, it took 138 to 224 us


def test_memory_meets_every_target(build_dir, unpacked):
    tables = [unpacked / f"{name}.memory.csv" for name in memory_scores.MEMORY_JOBS]
    figures = memory_scores.figures(Build(build_dir), tables)
    assert [each for each in figures if not each.is_met] == []


@pytest.mark.parametrize("name", sorted(set(names_in("ranks")) - {"computing-ddp-2-stacks-each"}))
def test_the_odd_rank_is_named_with_its_line(monitor, unpacked, name):
    assert RANK_CASES[name].is_right(monitor.report(unpacked / name))


def test_stacks_that_cannot_tell_culprit_from_victim_say_so_first(monitor, unpacked):
    report = monitor.report(unpacked / "computing-ddp-2-stacks-each")
    assert "cannot tell whether it held them up" in report["undecided"][0]


def test_on_a_shared_gpu_the_loop_begins_once_the_job_uses_it(monitor, unpacked):
    """Another job was at work for the first 8 s, and this one then trained for 1.5 s."""
    report = monitor.report(unpacked / "late-ddp-3-explain-each")
    assert report["steady"]["duration_s"] == pytest.approx(1.5, abs=0.5)


def test_what_is_unclear_in_several_ranks_is_said_once(monitor, unpacked):
    (sentence,) = monitor.report(unpacked / "sleeping-fsdp-4-stacks-each")["undecided"]
    assert " on host and 3 more: Few SMs" in sentence


def test_a_ranks_stall_has_the_gain_that_its_words_give(monitor, unpacked):
    straggler, stall = monitor.report(unpacked / "sleeping-ddp-2-explain-each")["findings"][:2]
    assert stall["gain_s"] == pytest.approx(straggler["gain_s"], rel=0.15)


@pytest.mark.parametrize(
    ("name", "marks"),
    [("late-ddp-3-explain-each", [None, "straggler", None]), ("sleeping-fsdp-4-stacks-each", [])],
)
def test_the_heat_map_agrees_with_the_finding_or_is_absent(monitor, unpacked, name, marks):
    page = monitor.run("report", "--html", "-", unpacked / name).stdout
    maps = re.findall(r'json">(\{"quantity":.*?)</script>', page)
    assert [row["mark"] for each in maps for row in json.loads(each)["rows"]] == marks


def test_the_page_tells_a_failure_once(monitor, unpacked):
    page = monitor.run("report", "--html", "-", unpacked / "fragments.memory.csv").stdout
    assert page.count("It is fragmentation.") == 1


def test_a_wait_in_a_collective_gets_advice_that_suits_it(monitor, unpacked):
    findings = monitor.report(unpacked / "late-ddp-3-explain-each")["findings"]
    (wait,) = (each for each in findings if each["cause"] == "waiting")
    assert "async_op=True" in wait["text"]


def test_a_hang_does_not_bring_up_memory(monitor, unpacked):
    assert "--memory" not in monitor.run("report", unpacked / "dead-ddp-3-explain-one").stdout


def test_the_lines_of_merged_ranks_add_up_to_their_work(monitor, unpacked):
    report = monitor.report(unpacked / "sleeping-ddp-2-explain-each")
    lines_s = sum(each["per_step_s"] for each in report["gpu_by_call"])
    assert lines_s == pytest.approx(report["step_work"]["busy_s"], rel=0.05)


@pytest.mark.parametrize(
    ("page", "recordings"),
    [
        ("tutorial.md", ["1.csv", "2.csv", "3.csv"]),
        ("explain.md", ["several_stalls.explained.csv"]),
        ("memory.md", ["forgotten_hook.memory.csv"]),
    ],
)
def test_the_manual_shows_true_output(monitor, unpacked, page, recordings):
    text = (ROOT / "docs" / page).read_text()
    examples = re.findall(r"^\$ gpu_monitor .*?\n(.*?)```", text, flags=re.S | re.M)
    for shown, recording in zip(examples, recordings, strict=True):
        report = monitor.run("report", unpacked / recording).stdout
        for part in shown.split("…\n"):
            assert part in report


def explained(monitor, unpacked, name):
    return monitor.report(unpacked / f"{name}.explained.csv")


def test_a_compilers_trial_kernels_at_start_up_are_no_part_of_the_step(monitor, unpacked):
    report = explained(monitor, unpacked, "archive_command")
    step_s = report["steady"]["step"]["median_s"]
    assert max(each["mean_s"] for each in report["trace"]["kernels"]) < step_s
    assert report["coverage"]["windows"] == 2


def test_pauses_are_not_taken_for_tracings_slowdown_or_for_idle_sms(monitor, unpacked):
    report = explained(monitor, unpacked, "archive_command")
    assert report["tracing"]["slowdown"] < 1.02  # kernels fill the windows
    assert "few_sms" not in [each["id"] for each in report["findings"]]


def test_work_that_the_host_queues_in_bursts_gets_a_step(monitor, unpacked):
    step = explained(monitor, unpacked, "daily_tables")["steady"]["step"]
    assert step["count"] == pytest.approx(4 * 22, rel=0.05)  # four days of 22 passes


def test_a_power_cap_on_a_mostly_idle_gpu_is_no_finding(monitor, unpacked):
    findings = explained(monitor, unpacked, "photo_pool")["findings"]
    assert "throttled" not in [each["id"] for each in findings]


def test_the_steps_with_pauses_are_the_slowest_though_no_window_held_one(monitor, unpacked):
    step = explained(monitor, unpacked, "host_metric")["steady"]["step"]
    assert step["p99_s"] == pytest.approx(0.94, rel=0.05)  # 3 of 80 steps, with 2.66 s of pauses
    assert step["slow_share"] == pytest.approx(3 / 80, rel=0.1)


def test_steps_that_only_tracing_made_slow_are_not_reported(monitor, unpacked):
    step = explained(monitor, unpacked, "tiny_graph")["steady"]["step"]
    assert [step["p99_s"], step["max_s"], step["slow_share"]] == [None] * 3


def test_a_checkpoints_copies_are_neither_the_steps_launches_nor_validation(monitor, unpacked):
    work = explained(monitor, unpacked, "torch_checkpoint")["step_work"]
    assert work["launches"] == pytest.approx(292, abs=1)
    assert work["other_work_share"] < 0.05


def test_a_line_that_computes_in_several_calls_is_not_put_down_to_one(monitor, unpacked):
    report = explained(monitor, unpacked, "speech_features")
    assert "speech_features.py:50, partly in numpy.fft.rfft" in report["findings"][0]["text"]
    assert report["gpu_by_call"] == []  # it would hold only a line inside PyTorch


@pytest.mark.parametrize(
    ("name", "words"),
    [("tiny_graph", "hardly use the GPU"), ("cupy_snapshots", "as cupy.fuse does")],
)
def test_the_advice_to_fuse_suits_the_kernels(monitor, unpacked, name, words):
    findings = explained(monitor, unpacked, name)["findings"]
    assert words in next(each["text"] for each in findings if each["id"] == "unfused_kernels")


def test_neighbouring_phases_with_one_limit_are_shown_as_one(monitor, unpacked):
    table = unpacked / "jax_recompile.explained.csv"
    limits = [each["limit"] for each in monitor.report(table)["phases"]]
    shown = re.findall(r"(\w+)\s+for\s", monitor.run("report", table).stdout.split("\nPhases")[1])
    assert shown == [limit for limit, _ in itertools.groupby(limits)] != limits
