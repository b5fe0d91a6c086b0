"""Matches two small clouds of points by Sinkhorn's iteration: 1,600 tiny operations a step.

Each takes longer to launch than to run. The twin replays them all as one CUDA graph.
"""

import torch

from stepping import Loop
from truth import HEALTHY
from workload import DEVICE, graph_of

POINTS, ITERATIONS, BLUR = 256, 400, 0.1

sources, targets = torch.rand(2, POINTS, 3, device=DEVICE)
mass = torch.full((POINTS,), 1 / POINTS, device=DEVICE)


def match() -> torch.Tensor:
    """Moves the sources a little towards their matches, and returns the transport plan."""
    affinity = (-(sources[:, None] - targets).square().sum(2) / BLUR).exp()
    transposed = affinity.T.contiguous()
    scale = torch.ones_like(mass)
    for _ in range(ITERATIONS):
        scale = mass / (affinity @ (mass / (transposed @ scale)))  # stall: launching
    plan = scale[:, None] * affinity * (mass / (transposed @ scale))
    sources.lerp_(POINTS * (plan[:, :, None] * targets).sum(1), 0.001)
    return plan


step = graph_of(match).replay if HEALTHY else match
step()
for _ in Loop():
    step()
