"""Previews two CT scans in turn. Either fits, and the first is freed before the second is loaded.

A small table, made in between, lands in the block that the first scan left. So the allocator can
neither give that block back nor fit the slightly larger second scan into it.
"""

import torch
from card import floats, work

SLICE = 2048 * 2048


def preview(share: float) -> float:
    scan = torch.empty(floats(share) // SLICE, SLICE, device="cuda")  # planted: fragmentation
    scan.uniform_()
    work(0.5)
    return float(scan[len(scan) // 2].mean().item())


work(0.2)
brightness = preview(0.56)
calibration = torch.full((floats(0.004),), brightness, device="cuda")
work(0.3)
preview(0.62)
