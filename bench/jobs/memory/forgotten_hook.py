"""A hook left over from debugging keeps a copy of one layer's output from every batch."""

import torch
from card import floats, work

WIDTH = 256

model = torch.nn.Sequential(
    torch.nn.Linear(WIDTH, WIDTH), torch.nn.ReLU(inplace=True), torch.nn.Linear(WIDTH, 8)
).to("cuda", torch.bfloat16)
batch = torch.randn(2 * floats(0.012) // WIDTH, WIDTH, device="cuda", dtype=torch.bfloat16)
activations: list[torch.Tensor] = []


def remember(module: torch.nn.Module, inputs: object, output: torch.Tensor) -> None:
    activations.append(output.clone())  # planted: leak


model[0].register_forward_hook(remember)
with torch.no_grad():
    for _ in range(150):
        work(0.025)
        model(batch).mean().item()
