"""AMD's GPUs, on made-up sysfs trees."""

import pytest

CARD = {
    "vendor": "0x1002",
    "device": "0x740f",
    "product_name": "Instinct MI210",
    "mem_info_vram_used": 2e9,
    "mem_info_vram_total": 64e9,
    "gpu_busy_percent": 87,
    "mem_busy_percent": 12,
}
HWMON = {
    "name": "amdgpu",
    "temp1_label": "edge",
    "temp1_input": 41000,
    "temp2_label": "junction",
    "temp2_input": 55000,
    "temp3_label": "mem",
    "temp3_input": 60000,
    "power1_average": 210e6,
    "power1_cap": 300e6,
    "freq1_input": 1.7e9,
    "freq2_input": 1.6e9,
}


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{int(value) if isinstance(value, float) else value}\n")


def add_card(monitor, number, node=None, **changes):
    """It lies on bus `number` + 1. A change to None removes a file."""
    root = monitor.folder / "root/sys/class"
    files = {
        **CARD,
        **HWMON,
        "uevent": f"PCI_SLOT_NAME=0000:{number + 1:02x}:00.0",
        "unique_id": f"a{number}",
        **changes,
    }
    for name, value in files.items():
        is_hwmon = name.startswith(("name", "temp", "power1", "freq", "in1"))
        if value is not None:
            write(
                root / f"drm/card{number}/device" / ("hwmon/hwmon4" if is_hwmon else "") / name,
                value,
            )
    write(root / f"drm/card{number}-DP-1/device/vendor", "0x1002")
    if node is not None:
        write(root / "kfd/kfd/topology/nodes/0/gpu_id", 0)
        write(root / f"kfd/kfd/topology/nodes/{node}/gpu_id", 500 + number)
        write(
            root / f"kfd/kfd/topology/nodes/{node}/properties",
            f"location_id {(number + 1) << 8}\ndomain 0",
        )


@pytest.fixture
def amd(monitor):
    """A machine without NVIDIA's driver."""
    monitor.pretend(faults=[{"call": "nvmlInit", "code": 9}])
    return monitor


def recorded(monitor, *flags):
    with monitor.holding(*flags) as job:
        row = monitor.next_row(after_s=0.3)
    assert job.stderr == ""
    return row


def uuids(monitor):
    return {gpu["index"]: gpu["uuid"] for gpu in monitor.report()["gpus"]}


def test_the_readings_and_power_is_what_is_drawn(amd):
    add_card(amd, 0)
    expected = {
        "temp": 41,
        "power": 210,
        "memory_usage": 2e9,
        "memory_free": 62e9,
        "util": 0.87,
        "memory_util": 0.12,
        "sm_clock": 1700,
        "memory_clock": 1600,
        "memory_temp": 60,
    }
    last = recorded(amd)
    assert {name: last[f"gpu0_{name}"] for name in expected} == expected
    assert amd.report()["energy_j"] == pytest.approx(210 * amd.report()["elapsed_s"], rel=0.02)


def test_a_card_with_other_files(amd):
    add_card(
        amd,
        0,
        power1_average=None,
        power1_input=400e6,
        temp1_input=None,
        freq1_input=None,
        pp_dpm_sclk="0: 500Mhz\n1: 2100Mhz *",
        gpu_busy_percent=4294967295,
        mem_busy_percent=None,
    )
    last = recorded(amd)
    assert (last.gpu0_power, last.gpu0_temp, last.gpu0_sm_clock) == (400, 55, 2100)
    assert (last.isna().gpu0_util, "gpu0_memory_util" in last) == (True, False)


def test_they_follow_nvidias_and_an_integrated_one_waits_to_be_asked_for(monitor):
    add_card(monitor, 0)
    add_card(monitor, 1, in1_label="vddnb")
    recorded(monitor)
    assert list(uuids(monitor).items())[1:] == [(1, "GPU-a0")]
    recorded(monitor, "-g", 2)
    assert "includes its CPU" in monitor.report()["gpus"][0]["energy_remark"]


def test_the_masks_count_in_rocms_order_one_within_the_other(amd):
    for number in range(8):
        add_card(amd, number, node=8 - number)
    amd.env.update(ROCR_VISIBLE_DEVICES="0,3,4,7", HIP_VISIBLE_DEVICES="0,1")
    recorded(amd)
    assert uuids(amd) == {0: "GPU-a7", 3: "GPU-a4"}


@pytest.mark.parametrize("flags", [[], ["-g", 1]])
def test_two_dies_power_counts_once(amd, flags):
    add_card(amd, 0, device="0x7408")
    add_card(amd, 1, device="0x7408", power1_average=0)
    recorded(amd, *flags)
    report = amd.report()
    assert report["energy_j"] == pytest.approx(210 * report["elapsed_s"], rel=0.02)
    assert (report["energy_partial"], "shared" in report["gpus"][-1]["energy_remark"]) == (
        False,
        True,
    )


def test_a_rank_on_each_die_and_a_single_die_that_reads_0(amd):
    add_card(amd, 0, device="0x7408")
    add_card(amd, 1, device="0x7408", power1_average=0)
    with amd.holding("-g", 1, "-o", "1.csv"), amd.holding("-g", 0, "-o", "0.csv"):
        amd.next_row(after_s=1, name="0.csv")
    report = amd.report(".")
    assert [gpu["energy_j"] for gpu in report["gpus"]] == [
        pytest.approx(210 * report["elapsed_s"], rel=0.03),
        None,
    ]
    assert "shared" in amd.run("report", ".").stdout
    add_card(amd, 0)
    add_card(amd, 1, power1_average=0)
    assert recorded(amd, "-g", 1).isna().gpu1_power


def test_the_jobs_memory_comes_from_kfd_or_else_its_descriptors(amd):
    add_card(amd, 0, node=1)
    add_card(amd, 1, node=2)
    script = """
        kfd=root/sys/class/kfd/kfd/proc; mkdir -p $kfd/$$ $kfd/1 root/proc/$$/fdinfo
        echo 7000 >$kfd/$$/vram_500; echo 9 >$kfd/1/vram_500; cd root/proc/$$/fdinfo
        printf 'drm-pdev:\\t0000:02:00.0\\ndrm-client-id:\\t4\\ndrm-memory-vram:\\t3 KiB\\n' >5
        cp 5 6"""
    with amd.holding() as job:
        job.do(script)
        amd.wait_for_event("stranger")
        amd.wait_for_table(lambda table: table.gpu0_job_memory.max() > 0)
        amd.wait_for_table(lambda table: table.gpu1_job_memory.max() > 0)
        amd.next_row("gpu0_job_memory", "gpu1_job_memory")
    assert [gpu["metrics"]["job_memory"]["max"] for gpu in amd.report()["gpus"]] == [7000, 3072]
    assert [event["code"] for event in amd.events("stranger")] == [1]
