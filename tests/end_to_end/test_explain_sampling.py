"""Windows are a small sample of a job. These simulated jobs differ from what their windows show."""

import pytest

from simulated_windows import FORWARD, LOOP, save
from simulation import IMPORT, MODEL, Recording, Step, user

STEP_S = 0.04
LOOP_S = 40
TIMES = (3.5, 4.5, 5.5, 11, 19, 27, 35)  # the first few are close together, as real ones are
VALIDATION = [LOOP, user(70)]


def window(recording, t, *, busy_s=STEP_S, idle=(), launches=500, stack=FORWARD, gpu=0, steps=10):
    """`idle` has each stall's line, its count, and its seconds in all."""
    length = steps * busy_s + sum(seconds for *_, seconds in idle)
    return {
        "t_s": t,
        "duration_s": length,
        "traced_from_s": t,
        "traced_until_s": t + length,
        "gpu": gpu,
        "pid": 7,
        "steps": steps,
        "step_s": [length / steps] * steps,
        "launches": steps * launches,
        "kernels_s": steps * busy_s,
        "ops": [{"op": 0, "count": steps * launches, "time_s": steps * busy_s}],
        "work": [{"frame": recording.frame_of(Step(0, stack)), "time_s": steps * busy_s}],
        "idle": [
            {
                "frame": recording.frame_of(Step(0, [LOOP, user(line)])),
                "time_s": seconds,
                "count": count,
                "doing": "own_code",
                "state": "running",
            }
            for line, count, seconds in idle
        ],
    }


def loop_at(busy):
    return Recording([IMPORT, Step(LOOP_S, MODEL, busy=busy)])


def report_of(monitor, recording, windows):
    save(monitor, recording, windows)
    return monitor.report()


def idle_s(report):
    return sum(each["time_s"] for each in report["time"] if each["kind"] == "idle")


def host_bound(report):
    return [each for each in report["findings"] if each["id"] == "host_bound"]


def test_a_slow_beginning_counts_for_no_more_than_its_time(monitor):
    job = Recording([IMPORT, Step(5, MODEL, busy=0.5), Step(35, MODEL, busy=1)])
    windows = [window(job, t, idle=[(35, 10, 0.4)] if t < 8 else []) for t in TIMES]
    report = report_of(monitor, job, windows)
    assert report["idle_by_line"][0]["time_s"] == pytest.approx(2.5, rel=0.15)
    assert report["steady"]["step"]["slow_share"] == pytest.approx(62 / 937, rel=0.15)


@pytest.mark.parametrize("catching", [TIMES[3:4], TIMES])
def test_the_sensors_correct_how_many_occasional_stalls_the_windows_caught(monitor, catching):
    job = loop_at(0.85)
    windows = [window(job, t, idle=[(35, 1, 0.2)] if t in catching else []) for t in TIMES]
    report = report_of(monitor, job, windows)
    assert host_bound(report)[0]["location"]["line"] == 35
    assert host_bound(report)[0]["gain_s"] == pytest.approx(6, rel=0.05)
    assert report["steady"]["step"]["count"] == pytest.approx(850, rel=0.02)


@pytest.mark.parametrize("lost_s", [0.2, 3])
def test_the_count_of_launches_shows_how_often_a_windows_stall_came(monitor, lost_s):
    """The stall hits a line that every step has, and the sensors count it as busy."""
    job = loop_at(1)

    def counted(t):
        if t == 19:
            return window(job, t, steps=5, idle=[(35, 40, 0.2)]) | {"steps": 0, "step_s": []}
        first = round((t - lost_s * (t > 19)) / STEP_S * 500)
        return window(job, t) | {
            "numbered_launches": 5000,
            "first_mark": {"t_s": t, "number": first},
            "last_mark": {"t_s": t + 10 * STEP_S, "number": first + 5000},
        }

    report = report_of(monitor, job, [counted(t) for t in TIMES])
    assert idle_s(report) == pytest.approx(lost_s, rel=0.25)


def test_stalls_that_no_window_caught_are_idle_time_without_a_line(monitor):
    job = loop_at(0.8)
    report = report_of(monitor, job, [window(job, t) for t in TIMES])
    assert idle_s(report) == pytest.approx(8, rel=0.05)
    assert [each["location"] for each in host_bound(report)] == [None]


def test_stalls_of_every_step_stand_though_the_sensors_count_them_as_busy(monitor):
    job = loop_at(1)
    windows = [window(job, t, busy_s=0.03, idle=[(35, 10, 0.1)]) for t in TIMES]
    assert idle_s(report_of(monitor, job, windows)) == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize(("gaps", "cause"), [(10, "computing"), (400, "launching")])
def test_a_framework_that_makes_no_cuda_call_for_milliseconds_is_computing(monitor, gaps, cause):
    job = loop_at(0.75)
    windows = [window(job, t, busy_s=0.03, idle=[(35, gaps, 0.1)]) for t in TIMES]
    for each in windows:
        each["idle"][0]["frame"] = job.frame_of(Step(0, MODEL))
    assert report_of(monitor, job, windows)["idle_by_line"][0]["cause"] == cause


def test_slow_steps_of_tracings_own_making_leave_the_median_alone(monitor):
    """The job's step takes 100 us. Tracing makes every tenth take 1.1 ms."""
    job = loop_at(1)

    def traced(number, t):
        first = round((t - 0.2 * number) / 100e-6 * 100)
        return window(job, t, busy_s=100e-6, launches=100, steps=2000) | {
            "duration_s": 0.4,
            "traced_until_s": t + 0.4,
            "between_kernels_s": 0.2,
            "step_s": [100e-6] * 360 + [1100e-6] * 40,
            "numbered_launches": 200_000,
            "first_mark": {"t_s": t, "number": first},
            "last_mark": {"t_s": t + 0.4, "number": first + 200_000},
        }

    step = report_of(monitor, job, [traced(*each) for each in enumerate(TIMES)])["steady"]["step"]
    assert step["median_s"] == pytest.approx(100e-6, rel=0.02)
    assert step["p99_s"] is None


@pytest.mark.parametrize("busy", [0, 1])
def test_the_kernels_of_many_windows_all_count_with_or_without_a_loop(monitor, busy):
    job = loop_at(busy)
    windows = [window(job, 4 + n / 5, steps=2) for n in range(180)]
    (kernel,) = report_of(monitor, job, windows)["trace"]["kernels"]
    assert kernel["count"] == 180 * 2 * 500


def test_validation_adds_no_steps(monitor):
    job = loop_at(1)
    other = {"busy_s": 0.004, "launches": 150, "steps": 100, "stack": VALIDATION}
    report = report_of(monitor, job, [window(job, t, **(other if t == 19 else {})) for t in TIMES])
    assert report["steady"]["step"]["count"] == pytest.approx(800, rel=0.02)
    assert report["step_work"]["other_work_share"] == pytest.approx(0.2, rel=0.02)
    assert "20% of the loop is work of another kind" in " ".join(
        monitor.run("report").stdout.split()
    )


def test_a_step_that_most_windows_had_room_for_but_did_not_show_is_not_given(monitor):
    job = loop_at(1)
    windows = [window(job, t) | ({} if t == 19 else {"steps": 0, "step_s": []}) for t in TIMES]
    assert report_of(monitor, job, windows)["steady"]["step"] is None


def test_many_brief_stalls_make_one_finding(monitor):
    job = loop_at(0.7)
    idle = [(line, 10, 0.01) for line in range(30, 42)]
    report = report_of(monitor, job, [window(job, t, busy_s=0.028, idle=idle) for t in TIMES])
    (found,) = host_bound(report)
    assert found["gain_s"] == pytest.approx(12, rel=0.02)
    assert "on 12 lines" in found["text"]


@pytest.mark.parametrize(("second_pid", "gains"), [(7, []), (8, [10])])
def test_a_gpu_that_waits_for_its_process_s_busier_one_blames_no_line(monitor, second_pid, gains):
    job = loop_at(1)
    lighter = {"gpu": 1, "busy_s": 0.02, "idle": [(35, 10, 0.2)]}
    windows = [
        each
        for t in TIMES
        for each in (window(job, t), window(job, t, **lighter) | {"pid": second_pid})
    ]
    found = host_bound(report_of(monitor, job, windows))
    assert [each["gain_s"] for each in found] == pytest.approx(gains, rel=0.02)


def test_without_utilisation_the_windows_give_the_loop_and_the_step(monitor):
    job = loop_at(1)
    save(monitor, job, [window(job, t, busy_s=0.03, idle=[(35, 10, 0.1)]) for t in TIMES])
    monitor.table().drop(columns="gpu0_util").to_csv(monitor.folder / "gpu.csv", index=False)
    report = monitor.report()
    assert report["steady"]["step"]["median_s"] == pytest.approx(STEP_S)
    assert host_bound(report)[0]["gain_s"] == pytest.approx(10, rel=0.02)
    assert report["undecided"] == []


@pytest.mark.parametrize(
    "damage",
    [
        {"duration_s": 1e11},
        {"traced_until_s": 1e11},
        {"first_mark": {"t_s": 1e11, "number": 1}},
        {"ops": [{"op": 0, "count": 1, "time_s": 1e300}]},
        {"ops": [{"op": 0, "count": 1, "time_s": 1e-300}]},
    ],
)
def test_a_window_with_an_impossible_time_is_skipped(monitor, damage):
    job = loop_at(1)
    save(monitor, job, [window(job, t) | (damage if t == 19 else {}) for t in TIMES])
    assert "windows.jsonl, line 5: " in monitor.run("report").stderr
    assert monitor.report()["coverage"]["windows"] == len(TIMES) - 1
