"""A recording as pandas frames."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._clean_text import CleanFiles, json_lines, read_csv, run_facts
from ._detail import counters_frame, trace_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Recording:
    """Every frame's `t_s` is seconds from the start. Without the folder, only `samples`,
    `messages` and `events` have rows."""

    samples: pd.DataFrame  # the table's columns, without its message rows
    messages: pd.DataFrame  # t_s, text
    regions: pd.DataFrame  # one row a pass: name, t_s, duration_s, finished, pid, thread
    power: pd.DataFrame  # the driver's fine samples: t_s, gpu, power_w
    events: pd.DataFrame  # t_s, kind, text, gpu, code
    gpus: pd.DataFrame
    run: dict[str, Any]  # command, host, start, and once it has ended, elapsed_s and exit_code
    # One row an op: t_s, duration_s, launch_s, type, name, the columns of trace.csv, and more.
    trace: pd.DataFrame = field(default_factory=lambda: trace_frame({}))
    # One row an interval: t_s, duration_s, gpu, sm_active, and the bytes of DRAM and PCIe traffic.
    counters: pd.DataFrame = field(default_factory=lambda: counters_frame({}))

    def __repr__(self) -> str:
        frames = {k: v for k, v in vars(self).items() if k != "run"}
        return f"Recording({', '.join(f'{k}: {len(v)} rows' for k, v in frames.items())})"


def _passes(edges: pd.DataFrame, end_s: float) -> pd.DataFrame:
    is_begin = edges["edge"] == "begin"
    ends = edges.loc[~is_begin, ["pass", "elapsed_ns", "edge"]]
    passes = edges[is_begin].merge(ends, on="pass", how="left", suffixes=("", "_end"))
    passes["t_s"] = passes["elapsed_ns"].astype(float) / 1e9
    ended_s = passes["elapsed_ns_end"].astype(float) / 1e9
    passes["duration_s"] = (ended_s.fillna(end_s) - passes["t_s"]).clip(lower=0)
    passes["finished"] = passes["edge_end"] == "end"
    wanted = ["name", "t_s", "duration_s", "finished", "pid", "thread"]
    ids = {name: passes[name].astype(float).fillna(0).astype(int) for name in ("pid", "thread")}
    return passes[wanted].assign(**ids)


def recording_of(samples: pd.DataFrame, messages: pd.DataFrame, files: CleanFiles) -> Recording:
    """Adds the files of the folder to the frames of the main table."""
    import pandas as pd

    def lines(name: str) -> list[dict[str, Any]]:
        return json_lines(files.get(name, b""))

    def table(name: str, header: bytes, text_column: str | None = None) -> pd.DataFrame:
        """A file whose header is damaged has no sound lines, and may lack columns."""
        text = files.get(name, b"")
        return read_csv(text if 0 <= text.find(b"\n") < len(text) - 1 else header, text_column)

    run = run_facts(lines("run.jsonl"))
    if exact := lines("messages.jsonl"):
        messages = pd.DataFrame(exact, columns=["t_s", "text"])
    edges = table("regions.csv", b"elapsed_ns,edge,pass,pid,thread,name", "name")
    power = table("power.csv", b"elapsed_time,gpu,power_w")
    events = pd.DataFrame(lines("events.jsonl"), columns=["t_s", "kind", "text", "gpu", "code"])
    if (events["kind"] == "size_limit").any():
        # The end of an open pass may have been dropped. It lasted at least until the last edge.
        end_s = edges["elapsed_ns"].astype(float).max() / 1e9
    else:
        end_s = run.get("elapsed_s") or max(samples["t_s"], default=0)
    power.insert(0, "t_s", power.pop("elapsed_time") / 1e6)
    return Recording(
        samples=samples,
        messages=messages,
        regions=_passes(edges, end_s),
        power=power,
        events=events,
        gpus=pd.DataFrame(lines("devices.jsonl")),
        run=run,
        trace=trace_frame(files),
        counters=counters_frame(files),
    )
