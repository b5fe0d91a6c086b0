"""Transcribes audio, and computes each batch's spectrogram in NumPy while the GPU waits.

The twin computes the next spectrogram before it waits for this batch's letters.
"""

import numpy as np
import torch

from stepping import Loop
from truth import HEALTHY
from workload import DEVICE

FRAMES, WINDOW, WIDTH, BLOCKS, LETTERS = 3072, 512, 2048, 24, 32
BINS = WINDOW // 2 + 1


def linear(inputs: int, outputs: int) -> torch.nn.Module:
    return torch.nn.Linear(inputs, outputs, device=DEVICE, dtype=torch.bfloat16)


stem, head = linear(BINS, WIDTH), linear(WIDTH, LETTERS)
blocks = [
    torch.nn.Sequential(linear(WIDTH, 4 * WIDTH), torch.nn.GELU(), linear(4 * WIDTH, WIDTH))
    for _ in range(BLOCKS)
]
audio = np.random.default_rng(0).standard_normal((FRAMES, WINDOW))
taper = np.hanning(WINDOW)
staging = torch.zeros(FRAMES, BINS, pin_memory=True)
spectrogram = staging.numpy()


@torch.no_grad()  # type: ignore[untyped-decorator]
def transcribe(features: torch.Tensor) -> torch.Tensor:
    hidden = stem(features.log1p().bfloat16())
    for block in blocks:
        hidden = hidden + block(hidden)
    return head(hidden).argmax(1)


transcribe(staging.to(DEVICE)).cpu()
np.fft.rfft(audio)

loop = Loop()
for _ in loop:
    features = staging.to(DEVICE)  # minor: synchronising
    letters = transcribe(features)
    if not HEALTHY:
        text = letters.cpu()  # minor: synchronising
    with loop.stall():
        np.abs(np.fft.rfft(audio * taper), out=spectrogram)  # stall: computing
    if HEALTHY:
        text = letters.cpu()
