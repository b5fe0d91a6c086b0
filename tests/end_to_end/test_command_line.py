import json
import os
import re

import pytest

from harness import python


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--bogus"], "no option '--bogus'"),
        (["-x"], "no option '-x'"),
        (["-rx"], "no option '-x'"),
        (["-r-trace"], "no option '-r-trace'"),
        (["-5"], "no option '-5'"),
        (["---trace"], "no option '---trace'"),
        (["--tra", "--"], "no option '--tra'"),
        (["-i", "0"], "--interval: '0'"),
        (["-i", "1.5"], "--interval: '1.5'"),
        (["-i", "-5"], "--interval: '-5'"),
        (["-i", "99999999999"], "--interval"),
        (["-o", ""], "needs a value"),
        (["--output="], "needs a value"),
        (["--regions="], "--regions needs a value"),
        (["-o", "--"], "-o needs a value"),
        (["--strict=no"], "takes no value"),
        (["--strict=true"], "--strict takes no value"),
        (["-o", "%x.csv"], "h, p, r, j, s or %"),
        (["--timeout", "soon"], "'soon' is not a time"),
        (["--timeout", "0"], "'0' is not a time"),
        (["--max-size", "big"], "'big' is not a size"),
        (["--metrics", "sm_active,nope"], "no metric 'nope'"),
        (["--result-style", "fancy"], "standard or sections"),
        (["--duration", "1"], "--timeout"),
        (["--pid", "1"], "not both"),
        (["-g", "1"], "choose among 0: Stand-in H200 (GPU-00c0ffee"),
        (["-g", "0,,"], "does not name one GPU"),
        (["-g", "two\nlines"], r"two\nlines"),
        (["-o", "missing/gpu.csv"], "No such file or directory"),
        (["-o", "."], "Is a directory"),
    ],
)
def test_a_refusal_is_one_line_and_touches_nothing(monitor, words, cause):
    (monitor.folder / "gpu.csv").write_text("earlier")
    result = monitor.run(*words, "touch", "started", status=125)
    assert cause in result.stderr
    assert result.stderr.startswith("gpu_monitor: ")
    assert result.stderr.count("\n") == 1
    assert result.stdout == ""
    assert monitor.files() == ["gpu.csv"]
    assert (monitor.folder / "gpu.csv").read_text() == "earlier"


@pytest.mark.parametrize("words", [[], ["-r"], ["-i"], ["--timeout", "1"], ["--pid", "4194303"]])
def test_something_to_record_is_required(monitor, words):
    assert monitor.run(*words, status=125).stderr.count("\n") == 1
    assert monitor.files() == []


def test_a_folder_that_cannot_be_made_is_refused(monitor):
    (monitor.folder / "gpu.csv.d").write_text("a file")
    assert "gpu.csv.d" in monitor.run("true", status=125).stderr
    assert monitor.files() == ["gpu.csv.d"]


def test_our_options_end_at_the_command(monitor):
    words = ["-r", "--help", "", "-o", "x y", "--"]
    result = monitor.run("-i50", *python("import sys; print(sys.argv[1:])"), *words)
    assert result.stdout == f"{words}\n"


@pytest.mark.parametrize("ours", [[], ["--"], ["-i", "0", "-i50"], ["--output=-r"], ["-o-r", "--"]])
def test_the_jobs_words_are_never_taken_apart(monitor, ours):
    words = ["--", "[a,b]", "-ri50", "--output=", "-5", "--"]
    result = monitor.run(*ours, *python("import sys; print(sys.argv[1:])"), *words)
    assert result.stdout == f"{words}\n"


@pytest.mark.parametrize("words", [["--counters", "5"], ["--regions", "sync"], ["--", "-r"]])
def test_the_word_after_an_optional_value_or_two_dashes_is_the_command(monitor, words):
    program = monitor.folder / words[-1]
    program.write_text("#!/bin/sh\necho mine\n")
    program.chmod(0o755)
    monitor.env["PATH"] = f"{monitor.folder}:{monitor.env['PATH']}"
    assert monitor.run(*words).stdout == "mine\n"


def test_a_last_option_without_its_value_is_named(monitor):
    assert "-i needs a value" in monitor.run("-r", "-i", status=125).stderr


def test_a_subcommand_is_one_only_as_the_first_word(monitor):
    program = monitor.folder / "report"
    program.write_text("#!/bin/sh\necho mine\n")
    program.chmod(0o755)
    monitor.env["PATH"] += f":{monitor.folder}"
    assert monitor.run("--", "report").stdout == "mine\n"
    assert monitor.run("-i", 50, "report").stdout == "mine\n"


def test_help_has_examples_and_lists_the_gpus(monitor):
    monitor.pretend(gpus=[{}, {"name": "Other"}])
    text = monitor.run("-h").stdout
    assert "gpu_monitor -r python train.py" in text
    assert "0: Stand-in H200 (GPU-00" in text
    assert "1: Other (GPU-01" in text
    assert monitor.files() == []


def test_version(monitor):
    assert re.fullmatch(r"gpu_monitor \d+\.\d+\.\d+\n", monitor.run("--version").stdout)


@pytest.mark.parametrize(
    ("words", "status"),
    [(["report", "--bogus"], 2), (["metrics", "extra"], 2), (["report", "missing.csv"], 1)],
)
def test_subcommands_tell_bad_usage_from_bad_input(monitor, words, status):
    assert monitor.run(*words, status=status).stderr.count("\n") == 1


def test_the_output_name_takes_host_pid_rank_and_job(monitor):
    monitor.env.update(SLURM_JOB_ID="77", SLURM_PROCID="0", OMPI_COMM_WORLD_RANK="3")
    process = monitor.start("-o", "%h.%p.%r.%j.100%%.csv", "true")
    process.communicate()
    assert monitor.files()[0] == f"{os.uname().nodename}.{process.pid}.3.77.100%.csv"


def test_metrics_settles_what_users_ask(monitor):
    text = " ".join(monitor.run("metrics").stdout.split())
    for fact in (
        "says only that something ran",
        "Share of the SMs (multiprocessors) at work",
        "Resident warps over the maximum",
        "a mean over time",
        "waiting on memory counts as busy",
        "bandwidth, not allocation",
        "DCGM_FI_PROF_SM_ACTIVE",
    ):
        assert fact in text


def test_metrics_says_which_gpus_have_each(monitor):
    monitor.pretend(gpus=[{"gpm": False}, {}], faults=[{"call": "field:82", "code": 3}])
    found = {m["name"]: m for m in json.loads(monitor.run("metrics", "--json").stdout)}
    assert found["pcie_rx"]["gpus"] == [0, 1]
    assert found["sm_active"]["gpus"] == [1]
    assert not found["memory_temp"]["available"]
    assert re.search(r"^sm_active .* GPU 1$", monitor.run("metrics").stdout, re.M)
