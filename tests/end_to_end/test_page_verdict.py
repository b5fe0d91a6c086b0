"""The page's verdict and the pictures that back it, in a headless Chromium."""

import json
import shlex

import pandas as pd
import pytest

from harness import FIXTURES
from simulated_windows import LOOP, explained
from simulation import Step, add_source, user
from tables import FULL, write_lines, write_rank

MS = 1_000_000
# Each is a name, its share of the GPU's time, and its use of the tensor cores and of DRAM.
KERNELS = [
    ("nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT", 0.6, 0.9, 0.2),
    ("cupy_add__float32_float32_float32", 0.3, 0, 0.8),
    (f"void mine<{', '.join(['</script><img src=x>'] * 40)}>(int)", 0.1, 0, 0.1),
]
# What overflows its box, apart from labels that are cut on purpose.
CLIPPED = """() => [...document.querySelectorAll("html, .scroll, td, li, dd, p, h1, figure")]
    .filter(e => e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0 && !e.closest(".flame"))
    .map(e => e.outerHTML.slice(0, 80))"""


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def kept_step(t, stall_ms, frames):
    """The kernels run for 32 ms in all, and the GPU then waits for line 35."""
    lengths = [round(share * 32 * MS) for _, share, *_ in KERNELS]
    ops = {"op": [0, 1, 2], "stream": [7] * 3, "begin_ns": [0, lengths[0], sum(lengths[:2])]}
    ops |= {"duration_ns": lengths, "launch_ns": [-MS] * 3, "frame": [frames[5]] * 3}
    host = {"begin_ns": [0, 32 * MS], "frame": [frames[21], frames[35]]}
    host["doing"] = ["synchronising", "own_code"]
    step = {"t_s": t, "duration_s": 0.032 + stall_ms / 1e3, "gpu": 0, "slow": stall_ms > 8}
    return step | {"ops": ops, "host": host}


@pytest.fixture
def job(monitor):
    """A recording of --explain, with its source, kept steps and counters."""
    explained(monitor, [Step(0.008, [LOOP, user(35)], call="own_code")])
    folder = monitor.folder / "gpu.csv.d"
    add_source(monitor.folder, "\n".join(f"line_{n}()" for n in range(1, 61)).encode())
    frames = {each["line"]: each["id"] for each in read_lines(folder / "frames.jsonl")}
    write_lines(folder / "steps.jsonl", [kept_step(8, 8, frames), kept_step(16, 68, frames)])
    names = [{"id": n, "type": "kernel", "name": each[0]} for n, each in enumerate(KERNELS)]
    write_lines(folder / "operations.jsonl", names)
    ops = [
        {"op": n, "count": 10 * (n + 1), "time_s": 0.32 * share, "error": 0.01, "sm_active": 1}
        | {"tensor_active": tensor, "dram_active": dram, "issue_active": 0.1}
        for n, (_, share, tensor, dram) in enumerate(KERNELS)
    ]
    windows = [each | {"ops": ops} for each in read_lines(folder / "windows.jsonl")]
    for name in ("windows", "kernel_counters"):
        write_lines(folder / f"{name}.jsonl", windows)


def point_in(tab, figure, share, y):
    """At a share of the step's time axis, `y` pixels above the canvas's lower edge."""
    canvas = tab.locator(f"{figure} canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    tab.mouse.move(box["x"] + 92 + (box["width"] - 92) * share, box["y"] + box["height"] - y)
    return tab.locator(f"{figure} output").inner_text()


@pytest.mark.usefixtures("job")
def test_the_first_screen_has_the_verdict_and_it_leads_to_the_evidence(show):
    tab = show()
    finding = tab.locator(".verdict li").first
    for part in (tab.locator(".time-bar"), tab.locator(".verdict .findings")):
        box = part.bounding_box()
        assert box["y"] + box["height"] <= 768
    assert "GPU idle 4.00 s" in tab.locator(".time-bar .legend").inner_text()
    assert "4.00 s" in finding.locator(".gain").inner_text()
    assert finding.locator(".at").inner_text() == "train.py:35 line_35()"
    finding.get_by_role("link", name="train.py:35").click()
    assert tab.locator(":target").inner_text().split()[:4] == ["8.00", "ms", "20%", "35"]
    finding.get_by_role("link", name="One step").click()
    assert tab.locator(":target canvas").is_visible()
    links = "[...document.querySelectorAll('a[href]')].map(a => a.hash.slice(1))"
    assert tab.evaluate(f"{links}.filter(id => !document.getElementById(id))") == []


@pytest.mark.usefixtures("job")
def test_a_step_shows_its_kernels_and_gaps_under_the_hosts_lines(show):
    tab = show()
    assert point_in(tab, ".step", 0.9, 12) == "GPU idle: 8.00 ms"
    assert point_in(tab, ".step", 0.9, 105) == "train.py:35 line_35(): 8.00 ms"
    assert point_in(tab, ".step", 0.2, 40) == (
        "nvjet_tst_256x128_NNT: 19.2 ms; matmul; launched at train.py:5, 1.00 ms earlier"
    )
    point_in(tab, ".step", 0.5, 40)
    tab.mouse.down()
    point_in(tab, ".step", 0.7, 40)
    tab.mouse.up()
    assert "9.60 ms; elementwise" in point_in(tab, ".step", 0.1, 40)
    tab.keyboard.press(".")
    assert "3.20 ms; other" in tab.locator(".step output").inner_text()
    tab.get_by_role("button", name="Slowest seen").click()
    assert point_in(tab, ".step", 0.5, 12) == "GPU idle: 68.0 ms"
    assert tab.locator("img").count() == 0


@pytest.mark.usefixtures("job")
def test_kernels_are_sorted_filtered_and_plotted(show):
    tab = show()
    shares = tab.locator(".searchable td.meter")
    assert shares.all_inner_texts() == ["60%", "30%", "10%"]
    tab.get_by_role("button", name="count").click()
    assert shares.all_inner_texts() == ["10%", "30%", "60%"]
    tab.get_by_role("searchbox").fill("COOPA")  # only the full name has that
    assert shares.all_inner_texts() == ["60%"]
    product, add = (
        tab.locator(f"circle.{kind}").bounding_box() for kind in ("matmul", "elementwise")
    )
    assert (product["x"] < add["x"], product["y"] < add["y"]) == (True, True)
    assert (product["width"] / add["width"]) ** 2 == pytest.approx(2, rel=0.1)


@pytest.mark.usefixtures("job")
def test_the_verdict_and_the_tables_need_no_script(browser, monitor):
    tab = browser.new_page(java_script_enabled=False)
    tab.set_content(monitor.run("report", "--html", "-").stdout)
    text = tab.inner_text("body")
    tab.close()
    assert ("line_35()" in text, "nvjet_tst_256x128_NNT" in text) == (True, True)


def test_a_full_trace_of_1_0_0_has_its_step(show, monitor):
    write_rank(monitor.folder, 0, 1, "host", {"0": FULL}, seconds=1)
    folder, gpt = monitor.folder / "r0.csv.d", FIXTURES / "gpt_step"
    (folder / "operations.jsonl").write_text((gpt / "operations.jsonl").read_text())
    step = pd.read_csv(gpt / "trace.csv").set_axis(
        ["begin_ns", "duration_ns", "operation", "grid_x", "block_x"], axis=1
    )
    period = step.begin_ns.iloc[-1] + step.duration_ns.iloc[-1]
    steps = [
        step.assign(begin_ns=step.begin_ns + n * period, gpu=0, pid=7, stream=7) for n in range(2)
    ]
    columns = "begin_ns,duration_ns,operation,gpu,pid,stream,amount,"
    columns += "grid_x,grid_y,grid_z,block_x,block_y,block_z"
    pd.concat(steps).reindex(columns=columns.split(",")).to_csv(folder / "trace.csv", index=False)
    tab = show("r0.csv")
    assert "Typical: 34.6 ms" in tab.locator(".step .choice").inner_text()
    assert tab.locator(".searchable tbody tr").count() == 12
    tab.get_by_role("button", name="Show all").click()
    assert tab.locator(".searchable tbody tr").count() > 20
    assert tab.evaluate(CLIPPED) == []


@pytest.mark.parametrize(("count", "slow"), [(2, 1), (60, 41)])
def test_the_heat_map_has_every_rank_and_picks_out_the_odd_one(show, monitor, count, slow):
    for rank in range(count):
        gpu = {**FULL, "sm_active": 0.25 if rank == slow else 1}
        write_rank(monitor.folder, rank, count, f"n{rank}", {rank: gpu}, seconds=2)
    tab = show(".")
    tab.locator(".heat-map canvas").focus()
    tab.keyboard.press("ArrowRight" if count > 2 else "ArrowDown")
    shown = tab.locator(".heat-map output").inner_text()
    assert (f"(rank {slow})" in shown, shown.endswith("SM activity 20 to 30%")) == (True, True)
    assert f"(rank {count - 1})" in point_in(tab, ".heat-map", 0.9, 4)


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize(
    "recording", ["gpu.csv", FIXTURES / "format_1/ranks"], ids=["one", "ranks"]
)
def test_nothing_is_clipped(show, recording):
    tab = show(recording)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (1366, 1920):
        tab.set_viewport_size({"width": width, "height": 768})
        assert tab.evaluate(CLIPPED) == []


def test_compare_shows_both_sides_at_once(show, monitor):
    monitor.use_cuda()
    client = shlex.quote(str(monitor.built("tests/cuda_client")))
    commands = [f"{client} kernel:{name}:5:300:0 sync" for name in ("before", "after")]
    flags = ["--runs", "1", "--trace", "--export-html", "page.html"]
    monitor.run("compare", *flags, *commands)
    tab = show(None)
    left, right = (
        tab.locator(".sides").get_by_role("cell", name=name, exact=True).bounding_box()
        for name in ("before", "after")
    )
    assert (left["y"], left["x"] < 683 < right["x"]) == (right["y"], True)
    assert tab.evaluate(CLIPPED) == []
