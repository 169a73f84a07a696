"""Feed a PyTorch model from a generator, on a CUDA card if PyTorch has one.

A batch is packed straight into pinned memory, and crosses to the card in one transfer, beside the
work on the batch before it.
"""

import numpy as np
import torch

from paddle_compat import Feeder, array

device = "cuda" if torch.cuda.is_available() else "cpu"


def points():
    """Points around one of four corners, labelled with that corner."""
    random = np.random.default_rng(0)
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    for label in random.integers(4, size=2000):
        yield corners[label] + random.normal(scale=0.4, size=2), label


torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 4))
model.to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
types = [array(2, "float32"), array((), "int64")]
feeder = Feeder(points, types, batch_size=100, shuffle=500, seed=0, device=device, output="torch")

for epoch in range(3):
    correct = seen = 0
    for inputs, labels in feeder:
        scores = model(inputs)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores, labels).backward()
        optimizer.step()
        correct += (scores.argmax(1) == labels).sum()
        seen += len(labels)
    print(f"pass {epoch} on {device}: accuracy {correct / seen:.3f}")
