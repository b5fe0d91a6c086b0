"""A mixture of experts finds each expert's tokens with `nonzero`, which waits for the GPU.

That is 128 waits a step. The twin sorts the tokens by expert, and waits once in each layer.
"""

import torch
from torch.nn.functional import silu

from stepping import Loop
from truth import HEALTHY
from workload import DEVICE

TOKENS, WIDTH, INNER, EXPERTS, LAYERS = 65536, 1024, 3072, 32, 4


def weights(inputs: int, outputs: int) -> torch.Tensor:
    return torch.randn(inputs, outputs, device=DEVICE, dtype=torch.bfloat16) / inputs**0.5


routers = [weights(WIDTH, EXPERTS) for _ in range(LAYERS)]
experts = [(weights(WIDTH, INNER), weights(INNER, WIDTH)) for _ in range(EXPERTS)]
tokens = torch.randn(TOKENS, WIDTH, device=DEVICE, dtype=torch.bfloat16)


def by_masks(hidden: torch.Tensor, choice: torch.Tensor) -> torch.Tensor:
    mixed = torch.empty_like(hidden)
    for number, (up, down) in enumerate(experts):
        rows = (choice == number).nonzero()[:, 0]  # stall: synchronising or launching
        mixed[rows] = silu(hidden[rows] @ up) @ down  # minor: launching
    return mixed


def by_sorting(hidden: torch.Tensor, choice: torch.Tensor) -> torch.Tensor:
    order = choice.argsort()
    counts = choice.bincount(minlength=EXPERTS).tolist()
    groups = hidden[order].split(counts)
    mixed = torch.empty_like(hidden)
    mixed[order] = torch.cat([silu(x @ up) @ down for x, (up, down) in zip(groups, experts)])
    return mixed


def forward() -> torch.Tensor:
    mix = by_sorting if HEALTHY else by_masks
    hidden = tokens
    for router in routers:
        hidden = hidden + mix(hidden, (hidden @ router).argmax(1))
    return hidden


forward()
for _ in Loop():
    forward()
