"""The job's process tree: on the host, and on the GPU."""

import os
import signal
import subprocess
import sys

import pytest

from harness import python

WORKER = """
import sys, time
memory = b"x" * 100_000_000
while time.process_time() < 0.6: pass
time.sleep(0.6)
open(sys.argv[1], "w").close()
"""
# CPU time used before the sampler's first look is in no row, and on a busy host that look is late.
LEAD_IN_S = 0.5


def cpu_seconds(monitor):
    table = monitor.table()
    return (table.cpu.bfill() * table.elapsed_time.diff()).sum() / 1e6


def test_workers_count_even_when_reparented(monitor):
    (monitor.folder / "worker.py").write_text(WORKER)
    worker = f"{sys.executable} worker.py"
    script = f"(setsid {worker} a &); {worker} b; while [ ! -e a ]; do sleep 0.1; done"
    monitor.run("sh", "-c", f"sleep {LEAD_IN_S}; {script}")
    assert 1.15 < cpu_seconds(monitor) < 1.5
    assert 200e6 < monitor.table().rss.max() < 300e6


def test_children_too_short_to_be_seen_count_once(monitor):
    source = f"""
import os, time
time.sleep({LEAD_IN_S})
for _ in range(60):
    if os.fork() == 0:
        while time.process_time() < 0.01: pass
        os._exit(0)
    os.wait()
time.sleep(0.3)
print(sum(os.times()[:4]))
"""
    used = float(monitor.run(*python(source)).stdout)
    assert cpu_seconds(monitor) == pytest.approx(used, abs=0.1)


def test_our_own_helpers_are_not_the_job(monitor):
    monitor.run("sleep", 0.5)
    assert monitor.table().rss.max() < 4e6


def record_with_processes(monitor, *lines, options=()):
    """The job lists `lines` as the driver's processes; $$ is the job, and $worker its orphan."""
    monitor.pretend(processes_file=str(monitor.folder / "processes"))
    listing = "\n".join(lines)
    script = (
        "worker=$(setsid sleep 2 >&- 2>&- & echo $!); "
        f'echo "{listing}" >draft; mv draft processes; sleep 1.4'
    )
    return monitor.run(*options, "sh", "-c", script)


@pytest.mark.parametrize("record_bytes", [24, 32])
def test_workers_memory_is_counted_and_a_stranger_is_named_apart(monitor, record_bytes):
    monitor.pretend(process_record_bytes=record_bytes)
    record_with_processes(
        monitor, "0 $$ 1000 compute", "0 $worker 200 compute", f"0 {os.getpid()} 30 compute"
    )
    assert monitor.table().gpu0_job_memory.iloc[-1] == 1200
    assert [event["code"] for event in monitor.events("stranger")] == [os.getpid()]


def test_more_processes_than_the_first_buffer_holds(monitor):
    record_with_processes(
        monitor, *(f"0 {4_000_000 + n} 1 compute" for n in range(99)), "0 $$ 7 compute"
    )
    assert monitor.table().gpu0_job_memory.iloc[-1] == 7


def test_a_compositor_is_not_a_stranger(monitor):
    desktop = os.getpid()
    record_with_processes(
        monitor,
        "0 $$ 9 compute",
        "0 $$ 9 graphics",
        f"0 {desktop} 30 graphics",
        "0 1 5 graphics",
        "0 1 5 compute",
    )
    assert monitor.table().gpu0_job_memory.iloc[-1] == 9
    assert monitor.events("stranger") == []


@pytest.mark.parametrize("line", ["0 4194000 1000 compute", f"0 $$ {2**64 - 1} compute"])
def test_job_memory_is_unknown_with_the_hosts_pids_or_no_size(monitor, line):
    record_with_processes(monitor, line)
    assert monitor.table().gpu0_job_memory.isna().iloc[-1]
    assert monitor.events("stranger") == []
    assert sum("job_memory" in event["text"] for event in monitor.events("unsupported")) == 1


def test_an_mps_server_stands_for_its_clients(monitor):
    server_path = monitor.folder / "nvidia-cuda-mps-server"
    server_path.symlink_to("/bin/sleep")
    with subprocess.Popen([server_path, "60"]) as server:
        record_with_processes(monitor, f"0 {server.pid} 30 compute", "0 $$ 500 mps")
        server.kill()
    assert monitor.table().gpu0_job_memory.iloc[-1] == 500
    assert monitor.events("stranger") == []


def test_a_job_on_an_unrecorded_gpu_is_warned_of(monitor):
    monitor.pretend(gpus=[{}, {}])
    monitor.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert record_with_processes(monitor, "1 $$ 1 compute").stderr.count("using GPU 1") == 1


def test_pid_ends_with_the_process_and_uses_its_mask(monitor):
    monitor.pretend(gpus=[{}, {}])
    with subprocess.Popen(["sleep", "60"], env={"CUDA_VISIBLE_DEVICES": "1"}) as job:
        process = monitor.start("--pid", job.pid)
        monitor.wait_for_rows(2)
        job.kill()
        process.communicate()
    report = monitor.report()
    assert process.returncode == 0
    assert set(monitor.table().pid) == {job.pid}
    assert [gpu["index"] for gpu in report["gpus"]] == [1]
    assert (report["command"], report["exit_code"], report["complete"]) == (
        ["sleep", "60"],
        None,
        True,
    )


def test_pid_never_signals_the_process(monitor):
    with subprocess.Popen(["sleep", "60"]) as job:
        monitor.run("--pid", job.pid, "--duration", "0.2", "-o", "first.csv")
        process = monitor.start("-r", "--pid", job.pid)
        monitor.wait_for_rows(1)
        process.send_signal(signal.SIGTERM)
        assert "GPU Monitoring result" in process.communicate()[0]
        assert job.poll() is None
        job.kill()
    assert process.returncode == -signal.SIGTERM
    assert monitor.report()["complete"]


def test_duration_records_the_gpus_alone(monitor):
    monitor.run("--duration", "0.5s")
    table = monitor.table()
    assert table[["pid", "vsize", "cpu", "gpu0_job_memory"]].isna().all().all()
    assert monitor.report()["energy_j"] == pytest.approx(75, rel=0.1)


def test_a_short_jobs_memory_is_seen(monitor):
    monitor.pretend(processes_file=str(monitor.folder / "processes"))
    monitor.run("sh", "-c", "sleep 0.2; echo 0 $$ 77 compute >draft; mv draft processes; sleep 0.5")
    assert monitor.report()["gpus"][0]["metrics"]["job_memory"]["max"] == 77
