"""Kernels' classes, limits, arithmetic and findings, from made-up recordings of real kernels."""

import pandas as pd
import pytest

from harness import FIXTURES
from tables import write_lines, write_rank

GPT = FIXTURES / "gpt_step"
H100 = {"name": "NVIDIA H100 80GB HBM3", "sm_count": 132, "max_sm_clock_mhz": 1980}
MIXED = {
    "util": 1,
    "sm_active": 0.9,
    "sm_occupancy": 0.4,
    "tensor_active": 0.3,
    "fp32_active": 0.05,
    "dram_active": 0.45,
    "sm_clock": 1500,
}
BF16 = "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT"
FP8 = "nvjet_sm90_qqtst_128x128_128x6_2x1_v_bz_TNT"
FP32 = "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize128x128x8_stage3_warpsize2x2x1_ffma"
ADD, MULTIPLY = (f"cupy_{name}__float32_float32_float32" for name in ("add", "multiply"))
SECONDS = 4


def recording(monitor, names, readings=MIXED, card=H100, rank=0, ranks=1):
    write_rank(monitor.folder, rank, ranks, f"host{rank}", {str(rank): readings}, seconds=SECONDS)
    folder = monitor.folder / f"r{rank}.csv.d"
    write_lines(folder / "devices.jsonl", [{"index": 0, "uuid": f"GPU-{rank}", **card}])
    definitions = [{"id": n, "type": "kernel", "name": name} for n, name in enumerate(names)]
    write_lines(folder / "operations.jsonl", definitions)
    return folder


def write_trace(folder, ops):
    """Each op is its beginning and duration in nanoseconds, its id, its blocks and its threads."""
    head = "begin_ns,duration_ns,operation,gpu,pid,stream,amount,"
    head += "grid_x,grid_y,grid_z,block_x,block_y,block_z\n"
    lines = (
        f"{t},{ns},{op},0,7,7,,{blocks},1,1,{threads},1,1\n" for t, ns, op, blocks, threads in ops
    )
    (folder / "trace.csv").write_text(head + "".join(lines))


def traced(monitor, step, blocks=1000, streams=1, **options):
    """`step` has each kernel's milliseconds in a step of 100 ms."""
    ops = []
    for t in range(0, SECONDS * 10**9, 10**8):
        for op, ms in enumerate(step.values()):
            ops += [(t, ms * 10**6, op, blocks, 256)] * streams
            t += ms * 10**6
    write_trace(recording(monitor, step, **options), ops)


def windowed(monitor, step, units=None, error=0.01, counted_mhz=None, **options):
    """Two windows of five such steps. `units` has what the counters show of each kernel."""
    folder = recording(monitor, step, **options)
    ops = [
        {"op": op, "count": 5, "time_s": ms / 200, "squares": 5 * (ms / 1e3) ** 2}
        | {"max_s": ms / 1e3, "grid": [1000, 1, 1], "block": [256, 1, 1]}
        for op, ms in enumerate(step.values())
    ]
    spans = [{"t_s": t, "duration_s": 0.5, "gpu": 0} for t in (1, 3)]
    busy = {"kernels_s": sum(step.values()) / 200, "gaps": 5, "ops": ops}
    write_lines(folder / "windows.jsonl", [span | busy for span in spans])
    rest = {"sm_active": 1, "tensor_active": 0, "issue_active": 0.1, "dram_active": 0.1}
    fitted = [
        {"op": op, "time_s": ops[op]["time_s"], "error": error} | rest | each
        for op, each in enumerate(units or [])
    ]
    counted = {"ops": fitted, "sm_clock_mhz": counted_mhz}
    write_lines(folder / "kernel_counters.jsonl", [span | counted for span in spans])
    return folder


def findings(monitor):
    return {each["id"]: each for each in monitor.report("r0.csv")["findings"]}


def test_a_healthy_gpt_gets_classes_and_advice_and_nothing_is_unclear(monitor):
    folder = recording(monitor, [])
    (folder / "operations.jsonl").write_text((GPT / "operations.jsonl").read_text())
    ops = pd.read_csv(GPT / "trace.csv").to_numpy().tolist()
    period = ops[-1][0] + ops[-1][1]
    write_trace(folder, [(n * period + t, *rest) for n in range(23) for t, *rest in ops])
    report = monitor.report("r0.csv")
    classes = {each["name"]: each for each in report["trace"]["classes"]}
    assert list(classes)[:2] == ["matmul", "cast_or_copy"]
    assert classes["matmul"]["precision"] == "bf16"
    assert classes["other"]["share"] < 0.02
    assert report["trace"]["kernels"][0]["short_name"] == "direct_copy"
    assert [each["id"] for each in report["findings"]] == ["unfused_kernels", "kernel_bound"]
    assert report["undecided"] == []
    assert [each["limit"] for each in report["phases"]] == ["kernel_bound"]
    assert max(map(len, monitor.run("report", "r0.csv").stdout.splitlines())) <= 100


def test_windows_count_only_what_they_saw_and_are_scaled_to_the_loop(monitor):
    windowed(monitor, {FP32: 60, ADD: 38})
    trace = monitor.report("r0.csv")["trace"]
    assert trace["windowed"]
    assert (trace["kernels"][0]["count"], trace["kernels"][0]["mean_s"]) == (
        10,
        pytest.approx(0.06),
    )
    assert (trace["gaps"][0]["idle_s"], trace["gaps"][0]["gaps"]) == (pytest.approx(0.02), 10)
    gain_s = findings(monitor)["no_tensor_cores"]["gain_s"]
    assert gain_s == pytest.approx(0.6 * SECONDS * 15 / 16, rel=0.05)


@pytest.mark.parametrize(
    ("kernel", "is_found"),
    [
        ("75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1", True),
        ("80_tensorop_bf16_s16816gemm_bf16_128x128_64x3_tn_align8", False),
        ("80_simt_sgemm_256x128_8x4_nn_align1", False),
        ("80_tensorop_d884gemm_64x32_16x4_nn_align1", False),
    ],
)
def test_products_of_unaligned_matrices_are_to_be_padded(monitor, kernel, is_found):
    windowed(monitor, {f"void cutlass::Kernel2<cutlass_{kernel}>(Params)": 30, BF16: 68})
    assert ("unaligned_products" in findings(monitor)) == is_found


def test_a_full_trace_takes_the_place_of_the_windows(monitor):
    write_trace(windowed(monitor, {BF16: 98}), [(10**9, 1000, 0, 1, 32)])
    assert [each["count"] for each in monitor.report("r0.csv")["trace"]["kernels"]] == [1]


@pytest.mark.parametrize(
    ("units", "limit", "finding"),
    [
        ({"dram_active": 0.9}, "dram_bound", "dram_bound"),
        ({"tensor_active": 0.7, "l1_active": 0.8}, "tensor_bound", "compute_bound"),
        ({"fp64_active": 0.9}, "fp64_bound", "compute_bound"),
        ({"issue_active": 0.8}, "issue_bound", "kernel_bound"),
        ({"sm_occupancy": 0.1}, "low_occupancy", "low_occupancy"),
        ({"sm_occupancy": 0.8}, "latency_bound", "kernel_bound"),
        ({"dram_active": None}, None, "kernel_bound"),
    ],
)
def test_counters_name_a_kernels_limit(monitor, units, limit, finding):
    windowed(monitor, {"stencil": 99}, [units])
    report = monitor.report("r0.csv")
    assert report["trace"]["kernels"][0]["limit"] == limit
    assert [each["id"] for each in report["findings"]] == [finding]
    assert "stencil" in report["findings"][0]["text"]


def test_a_kernel_that_the_counters_cannot_separate_has_no_limit(monitor):
    windowed(monitor, {"stencil": 99}, [{"dram_active": 0.9}], error=0.3)
    (kernel,) = monitor.report("r0.csv")["trace"]["kernels"]
    assert (kernel["limit"], kernel["units"], kernel["inseparable"]) == (None, None, True)
    assert "? Too brief" in monitor.run("report", "r0.csv").stdout


def test_a_launch_of_few_blocks_is_a_finding_in_place_of_the_sensors(monitor):
    traced(
        monitor,
        {"stencil": 99},
        blocks=8,
        readings=MIXED | {"sm_active": 0.06, "dram_active": 0.02, "tensor_active": 0},
    )
    (found,) = monitor.report("r0.csv")["findings"]
    assert found["id"] == "few_sms"
    assert "stencil takes 99% of the time, and launches 8 blocks on 132 SMs" in found["text"]


def test_few_blocks_are_no_fault_beside_other_streams(monitor):
    traced(monitor, {"stencil": 99}, blocks=32, streams=4, readings=MIXED | {"dram_active": 0.1})
    assert list(findings(monitor)) == ["kernel_bound"]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ({ADD: 50, MULTIPLY: 49}, True),
        ({ADD: 99}, False),
        ({"triton_poi_fused_add_0": 50, "triton_poi_fused_mul_1": 49}, False),
    ],
)
def test_fusing_is_advised_only_where_there_is_something_to_fuse(monitor, step, expected):
    traced(monitor, step)
    assert ("unfused_kernels" in findings(monitor)) == expected


@pytest.mark.parametrize("bits", ["32", "64"])
def test_a_smaller_type_is_advised_for_elementwise_kernels_in_fp64(monitor, bits):
    traced(monitor, {ADD.replace("32", bits): 50, MULTIPLY.replace("32", bits): 49})
    assert ("with fp32" in findings(monitor)["unfused_kernels"]["text"]) == (bits == "64")


def test_few_blocks_are_no_fault_if_they_use_up_the_bandwidth(monitor):
    traced(monitor, {"stencil": 99}, blocks=64, readings=MIXED | {"dram_active": 0.85})
    assert "few_sms" not in findings(monitor)


def test_a_collective_is_not_told_to_launch_more_blocks(monitor):
    traced(monitor, {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL": 99}, blocks=2)
    (found,) = findings(monitor).values()
    assert "wait for other ranks" in found["text"]


def test_layout_changes_are_priced(monitor):
    traced(monitor, {BF16: 80, "void cudnn::nchwToNhwcKernel<float>(int)": 19})
    assert findings(monitor)["layout_changes"]["gain_s"] == pytest.approx(0.19 * SECONDS, rel=0.06)


@pytest.mark.parametrize(
    ("step", "card", "flops_in_a_cycle"),
    [
        ({BF16: 99}, H100, 4096),
        ({FP8: 99}, H100, 8192),
        ({BF16: 50, FP8: 49}, H100, None),
        ({"triton_tem_fused_mm_0": 99}, H100, None),
        ({BF16: 30, "my_kernel": 69}, H100, None),
        ({BF16: 99}, H100 | {"name": "NVIDIA H20"}, None),
    ],
)
def test_arithmetic_is_true_or_absent(monitor, step, card, flops_in_a_cycle):
    traced(monitor, step, card=card)
    rate = monitor.report("r0.csv")["trace"]["arithmetic"]
    expected = flops_in_a_cycle and pytest.approx(0.3 * 1.5e9 * 132 * flops_in_a_cycle)
    assert (rate and rate["flop_per_s"]) == expected


def test_counters_weigh_products_of_two_types(monitor):
    windowed(monitor, {BF16: 49, FP8: 49}, [{"tensor_active": 0.15}, {"tensor_active": 0.45}])
    rate = monitor.report("r0.csv")["trace"]["arithmetic"]
    assert rate["precision"] == "mixed"
    assert rate["flop_per_s"] == pytest.approx(0.3 * 1.5e9 * 132 * (4096 / 4 + 8192 * 3 / 4))


@pytest.mark.parametrize(
    ("counted_mhz", "hz", "at_most"), [(1350, 1.35e9, False), (None, 1.5e9, True)]
)
def test_the_tensor_rate_is_exact_only_with_the_counted_clock(monitor, counted_mhz, hz, at_most):
    windowed(monitor, {BF16: 99}, [{"tensor_active": 0.3}], counted_mhz=counted_mhz)
    rate = monitor.report("r0.csv")["trace"]["arithmetic"]
    assert rate["flop_per_s"] == pytest.approx(0.3 * hz * 132 * 4096)
    assert rate["upper_bound"] == at_most


def test_each_long_region_has_its_own_precision(monitor):
    folder = recording(monitor, [BF16, FP8])
    write_trace(folder, [(n * 10**8, 10**8, n // 20, 132, 384) for n in range(40)])
    (folder / "regions.csv").write_text(
        "elapsed_ns,edge,pass,pid,thread,name\n0,begin,1,7,7,first\n2000000000,end,1,,,\n"
        "2000000000,begin,2,7,7,second\n3700000000,end,2,,,\n"
        "3700000000,begin,3,7,7,brief\n3900000000,end,3,,,\n"
    )
    rates = monitor.report("r0.csv")["trace"]["arithmetic_by_region"]
    assert {each["region"]: each["precision"] for each in rates} == {
        "first": "bf16",
        "second": "fp8",
    }


def test_merged_ranks_have_the_same_keys(monitor):
    for rank, tensor in enumerate((0.7, 0.9)):
        windowed(monitor, {BF16: 75, ADD: 25}, [{"tensor_active": tensor}], rank=rank, ranks=2)
    trace = monitor.report("r0.csv", "r1.csv")["trace"]
    assert (trace["classes"][0]["name"], trace["classes"][0]["share"]) == (
        "matmul",
        pytest.approx(0.75),
    )
    assert trace["kernels"][0]["limit"] == "tensor_bound"
    assert trace["kernels"][0]["units"]["tensor_active"] == pytest.approx(0.8)
    assert trace["arithmetic"]["flop_per_s"] == pytest.approx(0.3 * 1.5e9 * 132 * 4096)
