"""Which line the report blames for a GPU's idle time, in simulated jobs."""

import json

import pytest

from simulation import (
    IDLE_W,
    IMPORT,
    LOADER,
    MODEL,
    Recording,
    Step,
    library,
    saving,
    standard,
    training,
    user,
)


def blamed(report):
    """The line and cause of each finding that has either."""
    return [
        (each["location"]["line"], each["cause"]) for each in report["findings"] if each["location"]
    ]


def close_to(seconds):
    return pytest.approx(seconds, rel=0.15, abs=0.1)


def test_checkpoints_are_named_counted_and_priced(monitor):
    report = Recording([IMPORT, *[*training(2), saving(3.7)] * 3]).report(monitor)
    first = report["findings"][0]
    assert "in three calls of torch.save at train.py:48: save in the background" in first["text"]
    assert first["gain_s"] == pytest.approx(11.1, rel=0.03)
    (line,) = report["idle_by_line"]
    assert line["energy_j"] == pytest.approx(11.1 * IDLE_W, rel=0.1)
    assert [frame["function"] for frame in line["stack"]] == ["save", "main"]
    assert report["startup_by_line"][0]["cause"] == "importing"
    assert "train.py:48" in monitor.run("report").stdout


@pytest.mark.parametrize("seconds", [0.18, 0.2, 0.22])
def test_pauses_of_which_only_some_showed_are_a_lower_bound_with_no_count(monitor, seconds):
    launching = Step(1.03, MODEL, busy=1)
    report = Recording([IMPORT, *[launching, saving(seconds)] * 30, launching]).report(monitor)
    (line,) = report["idle_by_line"]
    assert (line["lower_bound"], line["pauses"]) == (True, None)
    assert line["time_s"] < 30 * seconds


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("seconds", [0.3, 0.5, 1.5])
def test_the_seconds_hold_wherever_the_readings_fall(monitor, seconds, seed):
    steps = [IMPORT, *[*training(1.32), saving(seconds)] * 5, *training(1)]
    report = Recording(steps, seed).report(monitor)
    assert blamed(report) == [(48, "writing")]
    assert report["findings"][0]["gain_s"] == close_to(5 * seconds)


@pytest.mark.parametrize(
    ("stall", "cause", "via"),
    [
        (Step(1, [user(30)], state="sleeping", call="time.sleep"), "sleeping", "time.sleep"),
        (
            Step(1, [user(30)], state="collecting_garbage"),
            "collecting_garbage",
            "the garbage collector",
        ),
        (Step(1, [user(30)], state="reading"), "reading", None),
        (Step(1, [user(30)]), "computing", None),
        (
            Step(1, [user(30), library("sklearn/metrics/_ranking.py", "auc")]),
            "computing",
            "sklearn.metrics.auc",
        ),
        (
            Step(1, [user(30), library("torch/_dynamo/convert_frame.py", "_compile")]),
            "compiling",
            "torch.compile",
        ),
        (
            Step(
                1,
                [
                    user(30),
                    library("jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr"),
                    user(9),
                ],
            ),
            "compiling",
            "jax.jit",
        ),
        (
            Step(1, [user(30), standard("subprocess.py", "run")], state="waiting"),
            "waiting",
            "subprocess",
        ),
    ],
)
def test_the_cause_comes_from_the_frames_and_the_threads_state(monitor, stall, cause, via):
    report = Recording([IMPORT, *training(2), stall, *training(2), stall, *training(2)]).report(
        monitor
    )
    assert blamed(report) == [(30, cause)]
    assert report["findings"][0]["via"] == via


@pytest.mark.parametrize(
    ("frames", "state", "words"),
    [
        ([standard("gzip.py", "read")], "running", "in two pauses, reading a gzip file at"),
        ([library("cupy/cuda/compiler.py", "compile")], "running", "while CuPy compiled at"),
        (
            [library("numba_cuda/numba/cuda/dispatcher.py", "compile")],
            "running",
            "while numba.cuda.jit compiled at",
        ),
        (
            [library("torch/distributed/checkpoint/state_dict_loader.py", "load")],
            "running",
            "in two calls of torch.distributed.checkpoint.load at",
        ),
        ([standard("queue.py", "get")], "waiting", "add workers that fill the queue"),
        ([standard("multiprocessing/pool.py", "next")], "waiting", "give the pool more workers"),
    ],
)
def test_a_stall_is_told_in_the_librarys_terms(monitor, frames, state, words):
    stall = Step(1, [user(30), *frames], state=state)
    report = Recording([*[*training(2), stall] * 2, *training(2)]).report(monitor)
    assert words in report["findings"][0]["text"]


@pytest.mark.parametrize(
    ("frame", "via"),
    [
        (library("torch/_tensor.py", "backward"), "Tensor.backward"),
        (library("torch/nn/modules/module.py", "_call_impl"), "Module.__call__"),
        (library("jax/_src/random.py", "key"), "jax.random.key"),
    ],
)
def test_a_library_function_has_the_name_that_users_call_it_by(monitor, frame, via):
    report = Recording([Step(3, [user(5), frame]), *training(3)]).report(monitor)
    assert report["startup_by_line"][0]["via"] == via


@pytest.mark.parametrize(
    "frames",
    [
        [library("jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_nounits")],
        [
            library("torch/_inductor/async_compile.py", "shutdown_compile_workers"),
            library("torch/_inductor/compile_worker/subproc_pool.py", "shutdown"),
        ],
    ],
)
def test_not_all_of_a_compilers_code_compiles(monitor, frames):
    report = Recording([*training(3), Step(3, [user(30), *frames])]).report(monitor)
    (line,) = report["shutdown_by_line"]
    assert line["cause"] != "compiling"


@pytest.mark.parametrize("has_stacks", [True, False])
def test_a_phase_asks_for_another_run_only_without_stacks(monitor, has_stacks):
    steps = [IMPORT, *training(4), saving(4), *training(4)]
    phases = Recording(steps).report(monitor, has_stacks=has_stacks)["phases"]
    texts = [each["findings"][0]["text"] for each in phases if each["limit"] == "idle"]
    assert {"regions around" in text for text in texts} == {not has_stacks}


def test_stalls_under_one_line_of_a_trainer_are_kept_apart(monitor):
    def under_trainer(seconds, *frames):
        return Step(seconds, [user(60), library("transformers/trainer.py", "train"), *frames])

    save = under_trainer(2, library("transformers/trainer.py", "_save_checkpoint"))
    score = under_trainer(1, library("sklearn/metrics/_ranking.py", "auc"))
    report = Recording([*training(2), save, *training(2), score, *training(2)]).report(monitor)
    assert [(each["line"], each["via"]) for each in report["idle_by_line"]] == [
        (60, "Trainer._save_checkpoint"),
        (60, "sklearn.metrics.auc"),
    ]


def test_host_work_that_the_queue_hides_is_innocent_and_so_is_waiting_for_the_gpu(monitor):
    hidden = Step(0.5, [user(30)], busy=1, call="np.")
    waiting = Step(0.4, [user(31)], busy=1, call=".item")
    cycle = [Step(0.05, MODEL, busy=1), hidden, waiting]
    report = Recording([IMPORT, *cycle * 10]).report(monitor)
    assert (blamed(report), report["idle_by_line"]) == ([], [])
    report = Recording([IMPORT, *(cycle * 3 + [saving(1)]) * 3, *cycle]).report(monitor)
    assert blamed(report) == [(48, "writing")]


def test_loggers_and_watchdogs_are_not_blamed(monitor):
    recording = Recording([IMPORT, *[*training(2), saving(1)] * 3, *training(1)])
    recording.add_thread([Step(1, [user(70, "log")], state="writing")], thread=8)
    recording.add_thread([Step(1, [user(80, "watch")], state="sleeping")], thread=9)
    assert blamed(recording.report(monitor)) == [(48, "writing")]


def test_a_feeder_need_not_be_the_main_thread(monitor):
    steps = [*[*training(2), saving(1)] * 3, *training(1)]
    recording = Recording(steps)
    recording.samples.clear()
    joining = Step(1, [user(90), standard("threading.py", "join")], state="waiting")
    recording.add_thread([joining], thread=7).add_thread(steps, thread=8)
    assert blamed(recording.report(monitor)) == [(48, "writing")]


def test_a_starved_loader_comes_with_what_its_workers_did(monitor):
    starved = Step(0.06, [user(19), LOADER, standard("queue.py", "get")], state="waiting")
    recording = Recording([IMPORT, *[starved, *training(0.04)] * 100])
    worker = [library("torch/utils/data/_utils/worker.py", "_worker_loop")]
    recording.add_child([Step(1, [*worker, user(12, "__getitem__")])], pid=20)
    report = recording.report(monitor)
    assert blamed(report) == [(19, "loading")]
    assert report["findings"][0]["gain_s"] == close_to(6)
    assert "whose workers spent 100% of their time at train.py:12" in report["findings"][0]["text"]


def test_a_starved_pool_comes_with_what_its_workers_did(monitor):
    starved = Step(0.5, [user(19), standard("multiprocessing/pool.py", "next")], state="waiting")
    recording = Recording([IMPORT, *[starved, *training(0.4)] * 10])
    recording.add_child([Step(1, [user(12, "decode")])], pid=20)
    assert recording.report(monitor)["idle_by_line"][0]["workers"][0]["line"] == 12


def test_no_gain_in_speed_is_promised_where_nothing_repeats(monitor):
    Recording([IMPORT, *training(3), saving(2), *training(3)]).write(monitor.folder / "gpu.csv")
    assert "as fast" in monitor.run("report").stdout
    assert "as fast" not in monitor.run("report", "--from", "5.5", "--to", "8.5").stdout


def test_short_stalls_get_only_what_the_bound_proves(monitor):
    """The line runs for 80% of the time, and the GPU is busy for 70%."""
    cycle = [Step(0.004, MODEL, busy=1), Step(0.016, [user(30)], busy=0.625, call="np.")]
    report = Recording([IMPORT, *cycle * 3000]).report(monitor)
    (line,) = report["idle_by_line"]
    assert 0.08 * 60 < line["time_s"] < 0.31 * 60


def test_stalls_that_are_too_short_to_place_get_no_cause(monitor):
    step = Step(0.02, MODEL, busy=0.2)
    report = Recording([IMPORT, *[step] * 400]).report(monitor)
    assert blamed(report) == []
    assert "too short to put on a line" in report["findings"][0]["text"]
    assert "--explain" in report["findings"][0]["text"]


def test_without_stacks_no_cause_is_named(monitor):
    steps = [IMPORT, *[*training(2), saving(3.7)] * 3]
    first = Recording(steps).report(monitor, has_stacks=False)["findings"][0]
    assert (first["id"], first["cause"], first["location"]) == ("host_bound", None, None)
    assert "loader" not in first["text"]


def test_samples_beyond_the_table_of_frames_blame_no_line(monitor):
    unknown = Step(2, [("<unknown>", 0, "", "library")])
    report = Recording([*training(2), unknown, *training(2)]).report(monitor)
    assert (blamed(report), report["idle_by_line"]) == ([], [])


def test_ranks_with_the_same_stall_share_one_finding(monitor):
    for rank in range(2):
        table = monitor.folder / f"r{rank}.csv"
        Recording([*[*training(2), saving(1)] * 3, *training(1)], rank).write(table)
        device = {"index": 0, "uuid": f"GPU-{rank}"}
        (monitor.folder / f"r{rank}.csv.d/devices.jsonl").write_text(json.dumps(device) + "\n")
    report = monitor.report(".")
    assert blamed(report) == [(48, "writing")]
    (line,) = report["idle_by_line"]
    assert line["time_s"] == close_to(3)
    assert line["energy_j"] == pytest.approx(2 * 3 * IDLE_W, rel=0.35)


def test_a_compilers_trial_kernels_are_neither_the_loop_nor_idle_time(monitor):
    def compiling(line):
        stack = [user(line), library("jax/_src/compiler.py", "backend_compile")]
        return [Step(1, stack), Step(3, stack, busy=1), Step(1, stack)]

    steps = [IMPORT, *compiling(10), *training(3), *compiling(20), *training(3)]
    report = Recording(steps).report(monitor)
    assert report["steady"]["t_s"] == pytest.approx(8, abs=0.3)
    assert blamed(report) == [(20, "compiling")]
    (line,) = report["idle_by_line"]
    assert (line["time_s"], line["autotuning_s"]) == (close_to(2), close_to(3))
    assert report["findings"][0]["gain_s"] == close_to(5)


def test_a_child_that_only_starts_cuda_feeds_nothing(monitor):
    recording = Recording([IMPORT, *[*training(2), saving(1)] * 3, *training(1)])
    recording.add_child([Step(1, [library("torch/helper.py", "serve")], state="waiting")], pid=20)
    recording.processes[-1]["uses_gpu"] = True
    report = recording.report(monitor)
    assert blamed(report) == [(48, "writing")]
    assert report["findings"][0]["gain_s"] == close_to(3)


def test_small_kernels_beside_a_long_silence_are_no_pause(monitor):
    decoding = [Step(4, MODEL, busy=0.12), Step(1, MODEL, busy=0.08)]
    report = Recording([IMPORT, *decoding, Step(3, [user(99)])]).report(monitor)
    assert {each["line"] for each in report["idle_by_line"] + report["shutdown_by_line"]} == {99}


@pytest.mark.parametrize("seed", range(8))
def test_a_long_wait_for_the_gpu_does_not_get_the_brief_pause_that_follows_it(monitor, seed):
    waiting = Step(0.73, [user(34)], busy=1)  # in a call that we do not know
    report = Recording([IMPORT, *[waiting, saving(0.25)] * 8, waiting], seed).report(monitor)
    assert set(blamed(report)) <= {(48, "writing")}
