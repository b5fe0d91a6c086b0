"""The weights and gradients fit, but Adam's first step adds two more tensors for each weight."""

import math

import torch
from card import floats, work

LAYERS = 48
WIDTH = math.isqrt(floats(0.28) // LAYERS) // 64 * 64

work(0.3)
model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH, device="cuda") for _ in range(LAYERS)))
optimiser = torch.optim.Adam(model.parameters(), fused=True)
for _ in range(3):
    optimiser.zero_grad()
    model(torch.randn(32, WIDTH, device="cuda")).square().mean().backward()
    optimiser.step()  # planted: too_much
