"""Feed a PyTorch model from a generator, on a CUDA card if PyTorch has one.

`torch.from_dlpack` shares the memory of a slot: a batch is copied once into pinned memory, and
crosses to the card in one transfer, beside the work on the batch before it.
"""

import numpy as np
import torch

from paddle_compat import Feeder, dense_vector, integer_value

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
feeder = Feeder(points, [dense_vector(2), integer_value(4)], batch_size=100, device=device)

for epoch in range(3):
    correct = seen = 0
    for batch in feeder:
        inputs, labels = map(torch.from_dlpack, batch)
        scores = model(inputs)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores, labels.long()).backward()  # ids are int32
        optimizer.step()
        correct += (scores.argmax(1) == labels).sum()
        seen += batch.num_samples
    print(f"pass {epoch} on {device}: accuracy {correct / seen:.3f}")
