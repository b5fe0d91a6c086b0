"""Counts events per millisecond without subtracting the start: a bin for each one since 1970."""

import torch
from card import work

START_MS, HOUR_MS = 1_760_000_000_000, 3_600_000

work(0.4)
times_ms = START_MS + torch.randint(HOUR_MS, (5_000_000,), device="cuda")
counts = torch.bincount(times_ms)  # planted: huge_request
print("busiest millisecond:", counts.argmax().item())
