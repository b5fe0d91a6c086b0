"""Trains a small vision transformer on made-up photos, slowly. docs/tutorial.md speeds it up."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

STEPS, BATCH, WIDTH = 100, 128, 512


class Photos(Dataset):  # type: ignore[misc]
    def __init__(self) -> None:
        self.photos = np.random.default_rng(0).integers(0, 256, (64, 3, 256, 256), np.uint8)

    def __len__(self) -> int:
        return STEPS * BATCH

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        top, left = index % 32, index % 31
        crop = self.photos[index % 64, :, top : top + 224, left : left + 224]
        brighter = 255 * (crop / 255) ** 0.8
        return torch.from_numpy(brighter.astype(np.uint8)), index % 10


class Classifier(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, 16, stride=16)
        layer = nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 6)
        self.head = nn.Linear(WIDTH, 10)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        tokens = self.patches(images / 255).flatten(2).transpose(1, 2)
        return self.head(self.encoder(tokens).mean(1))


model = Classifier().cuda()
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4)
loader = DataLoader(Photos(), BATCH, pin_memory=True)
for batch in loader:
    images, labels = (each.cuda(non_blocking=True) for each in batch)
    loss = nn.functional.cross_entropy(model(images), labels)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
print(f"loss {loss.item():.3f}")
