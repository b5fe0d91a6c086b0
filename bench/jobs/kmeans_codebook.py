"""Fits a codebook to embeddings by k-means. The distances are an FP32 product, off tensor cores.

The twin allows TF32, which is precise enough to pick the nearest centre.
"""

import torch

from stepping import Loop
from truth import HEALTHY
from workload import DEVICE

POINTS, WIDTH, CENTRES = 131072, 1024, 4096

torch.set_float32_matmul_precision("high" if HEALTHY else "highest")
points = torch.nn.functional.normalize(torch.randn(POINTS, WIDTH, device=DEVICE))
ones = torch.ones(POINTS, device=DEVICE)


def refine(centres: torch.Tensor) -> torch.Tensor:
    nearest = torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2).argmin(1)
    sums = torch.zeros_like(centres).index_add_(0, nearest, points)
    counts = torch.zeros(CENTRES, device=DEVICE).index_add_(0, nearest, ones)
    return sums / counts.clamp(min=1)[:, None]


codebook = refine(points[:CENTRES])
for _ in Loop():
    codebook = refine(codebook)
    torch.cuda.synchronize()  # minor: synchronising
