"""`time` for GPUs: messages and regions for a monitored job, measuring from inside a program,
and recordings as pandas frames and figures."""

from ._load import load
from ._marks import insert_message, region
from ._measurement import Measurement, measure
from ._native import Error, NoGpuError
from ._plot import plot
from ._recording import Recording

__all__ = [
    "Error",
    "Measurement",
    "NoGpuError",
    "Recording",
    "insert_message",
    "load",
    "measure",
    "plot",
    "region",
]
