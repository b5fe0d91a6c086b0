#!/usr/bin/env python3
"""Draws a recording's temperature, power and memory against time, with matplotlib and pandas."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import gpu_monitor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-i", "--input", default="gpu.csv", help="the recording (gpu.csv), or a job's folder"
    )
    parser.add_argument("-o", "--output", default="gpu_monitor.pdf", help="a .pdf, .png or .svg")
    parser.add_argument("-g", "--gpus", "--gpu", type=int, nargs="+", help="default: all recorded")
    parser.add_argument("-m", "--metrics", nargs="+", help="others to draw, such as sm_active cpu")
    parser.add_argument("--interval", type=int, metavar="MS", help="for a log with no timestamps")
    options = parser.parse_args()
    try:
        gpu_monitor.plot(
            options.input,
            options.output,
            metrics=options.metrics,
            gpus=options.gpus,
            interval_ms=options.interval,
        )
    except (ImportError, OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
