"""Made-up tables, for behaviour that the recorded fixtures lack."""

import json

FULL = {"util": 1, "sm_active": 1, "sm_occupancy": 0.9, "fp32_active": 0.9, "dram_active": 0.1}
IDLE = dict.fromkeys(FULL, 0)


def write_table(path, seconds, *gpus, cpu=None, rss=None, step=0.1, skip=lambda t: False):
    """Each GPU is a dict of readings. It, and `cpu`, may be a function from the time to that."""
    lines = []
    for n in range(round(seconds / step) + 1):
        cells = {"elapsed_time": round(n * step * 1e6)}
        for index, gpu in enumerate(gpus):
            values = {"power": 100, **(gpu(n * step) if callable(gpu) else gpu)}
            cells.update({f"gpu{index}_{name}": values[name] for name in sorted(values)})
        if cpu is not None:
            cells["cpu"] = cpu(n * step) if callable(cpu) else cpu
        if rss is not None:
            cells["rss"] = rss
        lines += [] if n else [",".join(cells)]
        lines += [] if skip(n * step) else [",".join(map(str, cells.values()))]
    path.write_text("\n".join(lines) + "\n")


def write_rank(folder, rank, ranks, host, gpus, start=0, seconds=10, status=0, **columns):
    """`gpus` has each one's readings by its UUID's tail."""
    write_table(folder / f"r{rank}.csv", seconds, *gpus.values(), **columns)
    facts = folder / f"r{rank}.csv.d"
    facts.mkdir()
    variables = {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": str(ranks)}
    run = [
        {"kind": "start", "host": host, "start_unix_s": 1.8e9 + start, "environment": variables},
        {"kind": "end", "elapsed_s": seconds, "exit_code": status},
    ]
    devices = [{"index": index, "uuid": f"GPU-{tail}"} for index, tail in enumerate(gpus)]
    for name, lines in (("run.jsonl", run), ("devices.jsonl", devices)):
        write_lines(facts / name, lines)


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
