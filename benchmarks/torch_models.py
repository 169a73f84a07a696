"""The networks of `models`, in PyTorch."""

from __future__ import annotations

import torch
from torch import nn

from benchmarks.models import LENET, LSTM, PERCEPTRON, WORDS, Model


def _perceptron() -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 100), nn.Tanh(), nn.Linear(100, 100), nn.Tanh(), nn.Linear(100, 10)
    )


def _lenet() -> nn.Module:
    stages = [(nn.Conv2d(*sizes, 5), nn.ReLU(), nn.MaxPool2d(2)) for sizes in [(1, 20), (20, 50)]]
    image = nn.Unflatten(1, (1, 28, 28))
    return nn.Sequential(image, *stages[0], *stages[1], nn.Flatten(), nn.Linear(800, 10))


class _Lstm(nn.Module):
    """On padded batches, which is faster on the CPU than packed sequences."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.lstm = nn.Embedding(WORDS, 128), nn.LSTM(128, 128)
        self.classes = nn.Linear(128, 10)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        states, _ = self.lstm(self.words(ids.clamp(min=0)))
        return self.classes(states.masked_fill((ids < 0).unsqueeze(2), -1).amax(0))


def in_torch(model: Model) -> nn.Module:
    return {PERCEPTRON.name: _perceptron, LENET.name: _lenet, LSTM.name: _Lstm}[model.name]()
