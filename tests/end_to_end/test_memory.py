"""--memory and measure(), with jobs over stand-ins for CUDA and for the frameworks' allocators."""

import json
import re
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest

from harness import ROOT
from memory_scores import MEMORY_JOBS, judge_failure
from simulation import Recording, training

GB = 10**9
TORCH = """
import ctypes, os, sys, threading, time, types
import gpu_monitor
GB = 10**9
pool = ctypes.CDLL(os.environ["FAKES"] + "/libc10_cuda.so")
pool.allocate_tensor.restype, pool.live_bytes.restype = ctypes.c_void_p, ctypes.c_size_t
pool.allocate_tensor.argtypes, pool.free_tensor.argtypes = [ctypes.c_size_t], [ctypes.c_void_p]
tensor, free = pool.allocate_tensor, pool.free_tensor
def lines_in(name):
    path = "gpu.csv.d/" + name
    return len(open(path).readlines()) if os.path.exists(path) else 0
def wait_for_sites(count):
    while lines_in("memory_sites.jsonl") < count:
        time.sleep(0.01)
"""


@pytest.fixture
def cuda(monitor, unsanitized):
    monitor.use_cuda()
    monitor.env["FAKES"] = monitor.built("tests/fake_torch")
    monitor.pretend(gpus=[{"used_bytes": 0, "util": 0, "activity": 0}])
    return monitor


def run_job(monitor, source, *flags, status=0):
    (monitor.folder / "train.py").write_text(TORCH + source)
    return monitor.run("--memory", *flags, sys.executable, "train.py", status=status)


def line_of(text, comment):
    return next(n for n, line in enumerate(text.splitlines(), 1) if line.endswith(comment))


def bytes_by_line(account):
    return {each["line"]: each["bytes"] for each in account["by_line"]}


def owners(account):
    return {(each["kind"], each["name"]): each["bytes"] for each in account["by_owner"]}


HEALTHY = """
weights = tensor(3 * GB)  # weights
free(tensor(GB))
for _ in range(20_000):  # more than the ring holds
    free(tensor(1000))
with gpu_monitor.region("small"):
    free(tensor(1000))
free(tensor(5 * GB))  # activations
if os.fork() == 0:
    free(weights)
    os._exit(0)
assert os.wait()[1] == 0
assert ctypes.c_int.in_dll(pool, "profiler_reports").value == 40_007
wait_for_sites(2)
"""


def test_tensors_are_put_on_their_lines_at_the_peak(cuda):
    shown = run_job(cuda, HEALTHY).stdout
    memory = cuda.report()["memory"]
    assert memory["peak_bytes"] == 8 * GB
    assert bytes_by_line(memory) == {
        line_of(TORCH + HEALTHY, "weights"): 3 * GB,
        line_of(TORCH + HEALTHY, "activations"): 5 * GB,
    }
    assert owners(memory) == {
        ("live", "PyTorch"): 8 * GB,
        ("cached", "PyTorch"): GB + 1000,
        ("context", None): GB / 2,
    }
    assert memory["regions"] == [{"name": "small", "peak_bytes": 3 * GB + 1000}]
    assert pd.read_csv(cuda.folder / "gpu.csv.d/memory.csv")["live_peak"].max() == 8 * GB
    assert "8.00 GB was live at the peak" in shown
    assert cuda.run("report").stdout == shown

    page = cuda.run("report", "--html", "-").stdout
    assert re.search(r"5.00 GB</td>.*free\(tensor\(5 \* GB\)\)", page)
    assert re.findall(r'class="work owner-(\w+)"', page) == ["cached", "live", "context"]


def test_the_chart_reaches_a_peak_that_fell_between_two_samples(monitor):
    Recording(training(2)).write(monitor.folder / "gpu.csv")
    owners = {"live": GB, "cached": GB, "pool": 0, "library": 0, "context": GB}
    sample = {"elapsed_time": 1_000_000, "gpu": 0, "live_peak": 5 * GB, **owners}
    samples = pd.DataFrame([sample | {"other_processes": 0, "unexplained": 0}])
    samples.to_csv(monitor.folder / "gpu.csv.d/memory.csv", index=False)
    page = monitor.run("report", "--html", "-").stdout
    assert re.search(r'class="owners">.*?<span>(.*?)</span>', page)[1] == "6.00 GB"


FAILING = """
free(tensor(60 * GB))
tensor(30 * GB)  # PyTorch empties its cache for this
def backward():
    assert tensor(512 * GB)  # request
backward()
"""


def test_the_post_mortem_has_the_case_and_the_line_but_no_harmless_retry(cuda):
    told = run_job(cuda, FAILING, status=1).stderr
    line = line_of(TORCH + FAILING, "request")
    assert f"when train.py:{line} asked PyTorch for 512 GB" in told
    assert "one request is too large" in told
    (failure,) = cuda.report()["memory"]["failed_allocations"]
    assert (failure["case"], failure["survived"]) == ("huge_request", False)


BACKWARD = """
from torch import autograd
def in_thread(size):
    thread = ctypes.c_ulong()
    libc = ctypes.CDLL(None)
    libc.pthread_create(ctypes.byref(thread), None, tensor, ctypes.c_size_t(size))
    libc.pthread_join(thread, None)
tensor(1)
in_thread(GB)
autograd.backward(tensor, in_thread)  # backward
wait_for_sites(4)
"""


def test_a_thread_without_python_frames_borrows_only_the_line_of_backward(cuda):
    package = cuda.folder / "lib/site-packages/torch/autograd"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("def backward(new, run):\n    new(4)\n    run(2000)\n")
    cuda.env["PYTHONPATH"] += f":{package.parent.parent}"
    run_job(cuda, BACKWARD)
    lines = bytes_by_line(cuda.report()["memory"])
    assert lines.pop(line_of(TORCH + BACKWARD, "backward")) == 2004
    assert list(lines.values()) == [1]


WINDOWS = """
cupti = ctypes.CDLL(os.environ["FAKES"] + "/../libpretend_cuda.so")
runtime = ctypes.CDLL(os.environ["FAKES"] + "/libcudart.so")
count = 0
while lines_in("windows.jsonl") < 2:
    runtime.allocate_mapped(ctypes.c_size_t(1000))
    cupti.launch(100), cupti.synchronise(), time.sleep(0.005)
    count += 1
open("count", "w").write(str(count))
"""


def test_allocations_are_followed_in_and_between_the_windows_of_explain(cuda):
    cuda.pretend(gpus=[{"used_bytes": 0}])  # windows open only on a busy GPU
    cuda.env["GPU_MONITOR_RAPID_WINDOWS"] = "100"
    run_job(cuda, WINDOWS, "--explain")
    report = cuda.report()
    assert report["memory"]["peak_bytes"] == 1000 * int((cuda.folder / "count").read_text())
    assert report["coverage"]["windows"] > 0
    digest = json.loads((cuda.folder / "gpu.csv.d/windows.jsonl").read_text().splitlines()[0])
    assert digest["launches"] > 1  # so the launches still have ids of their own


POOLS = """
import atexit
def take(folder, size):
    caller = ctypes.CDLL(f"./{folder}/caller.so")
    caller.take(ctypes.c_size_t(size))
def module(name, **names):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(names)
stats = {"bytes_in_use": 0, "peak_bytes_in_use": 0, "bytes_limit": 60 * GB}
device = types.SimpleNamespace(local_hardware_id=2, memory_stats=lambda: stats)
client = types.SimpleNamespace(local_devices=lambda: [device])
module("jax._src.xla_bridge", _backends={"cuda": client})
arrays = types.SimpleNamespace(used_bytes=lambda: GB, total_bytes=lambda: 3 * GB)
module("cupy", _default_memory_pool=arrays)
module("cupy_backends.cuda.api.runtime", getDevice=lambda: 2)
take("cupy_backends", 3 * GB)
take("jax_plugins", 60 * GB)
asked = []
device.memory_stats = lambda: asked.append(1) or stats
while len(asked) < 2:
    time.sleep(0.01)
stats["peak_bytes_in_use"] = 670_000_000
"""
CALLER = "int cudaMalloc(void**, long); void* p; int take(long n) { return cudaMalloc(&p, n); }"


def compile_with_runtime(monitor, *words):
    if not shutil.which(words[0]):
        pytest.skip(f"there is no {words[0]}")
    fakes = monitor.env["FAKES"]
    link = [f"-L{fakes}", "-lcudart", f"-Wl,-rpath={fakes}"]
    subprocess.run([*words, *link], cwd=monitor.folder, check=True)


def test_jax_and_cupy_are_asked_what_is_live_in_their_pools(cuda):
    (cuda.folder / "caller.c").write_text(CALLER)
    for folder in ("cupy_backends", "jax_plugins"):
        (cuda.folder / folder).mkdir()
        compile_with_runtime(cuda, "cc", "-shared", "-fPIC", "caller.c", f"-o{folder}/caller.so")
    run_job(cuda, POOLS)
    memory = cuda.report()["memory"]
    held = owners(memory)
    assert (held["live", "JAX"], held["cached", "JAX"]) == (0.67e9, 59.33e9)
    assert (held["live", "CuPy"], held["cached", "CuPy"]) == (GB, 2 * GB)
    assert memory["peak_is_lower_bound"]
    assert memory["pool_limit_bytes"] == 60 * GB


def test_a_program_in_cpp_that_aborts_at_once_still_gets_its_lines(cuda):
    source = shutil.copy(ROOT / "tests/clients/allocating.cpp", cuda.folder)
    compile_with_runtime(cuda, "c++", "-g", "allocating.cpp", "-o", "app")
    told = cuda.run("--memory", "./app", status=-signal.SIGABRT).stderr
    with open(source) as file:
        text = file.read()
    assert f"allocating.cpp:{line_of(text, 'halo')} asked for 5.00 GB" in told
    assert re.search(
        rf"too much.*75.0 GB of it from allocating.cpp:{line_of(text, 'fields')}", told
    )


MEASURED = """
cuda = types.SimpleNamespace(is_initialized=lambda: True, synchronize=lambda: None,
    get_allocator_backend=lambda: "native",
    device_count=lambda: 3, memory_allocated=lambda device: pool.live_bytes() * (device == 2))
sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
tensor(GB)
free(tensor(50 * GB))
with gpu_monitor.measure() as measured:
    with gpu_monitor.region("idle"):
        pass
    for size in (2 * GB, GB):
        with gpu_monitor.region("step"):
            free(tensor(size))
    free(tensor(4 * GB))
print(measured.live_peak_bytes, *(measured.regions[n]["live_peak_bytes"] for n in ("idle", "step")))
print(measured)
"""


def test_measure_gives_the_live_peaks_of_its_own_time(cuda):
    printed = cuda.bare(sys.executable, "-c", TORCH + MEASURED).stdout
    assert printed.splitlines()[0] == f"{5 * GB} {GB} {3 * GB}"
    assert "5.00 GB" in printed


def test_the_benchmark_tells_right_from_missed_from_wrong():
    job = MEMORY_JOBS["broadcast"]
    planted = job.marked("planted: huge_request")

    def judged(case, location):
        finding = {"id": "out_of_memory", "location": location}
        report = {"findings": [finding], "memory": {"failed_allocations": [{"case": case}]}}
        return judge_failure(job, report)[:2]

    assert judged("huge_request", planted) == (True, False)
    assert judged("unclear", None) == (False, False)
    assert judged("leak", planted) == (False, True)
    assert judged("huge_request", {**planted, "line": 1}) == (False, True)
    assert all(each.marked(f"planted: {each.case}") for each in MEMORY_JOBS.values() if each.case)
