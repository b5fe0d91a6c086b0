"""A policy picks actions for 512 games, then waits 4 ms for their simulator: here, a sleep.

The twin keeps two sets of games, so the simulator advances one while the GPU looks at the other.
"""

import time

import torch
from torch import nn

from stepping import Loop
from truth import HEALTHY
from workload import DEVICE

GAMES, SIDE, CHANNELS, ACTIONS = 512, 96, 64, 16
ROUND_TRIP_S = 0.004

with torch.device(DEVICE):
    layers: list[nn.Module] = []
    for inputs in (8, *[CHANNELS] * 6):
        layers += [nn.Conv2d(inputs, CHANNELS, 3, padding=1, bias=False), nn.ReLU(inplace=True)]
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(CHANNELS, ACTIONS)]
    policy = nn.Sequential(*layers).half().to(memory_format=torch.channels_last)
    screens = torch.rand(2, GAMES, SIDE, SIDE, 8, dtype=torch.half).permute(0, 1, 4, 2, 3)


@torch.no_grad()  # type: ignore[untyped-decorator]
def act(games: int) -> torch.Tensor:
    return policy(screens[games]).argmax(1)


act(0).tolist()

loop = Loop()
for step, _ in enumerate(loop):
    chosen = act(step % 2 if HEALTHY else 0)
    if not HEALTHY:
        actions = chosen.tolist()  # minor: synchronising
    with loop.stall():
        time.sleep(ROUND_TRIP_S)  # stall: sleeping
    if HEALTHY:
        actions = chosen.tolist()
