"""Augment samples in worker processes, stop in mid-pass, and resume with other workers."""

import json
from itertools import islice

import numpy as np

from paddle_compat import Feeder, dense_vector, integer_value, item_rng


def load(index):
    """The costly part. It runs in a worker, and its noise is the same in every run."""
    image = np.full((3, 32, 32), index % 10) + item_rng().normal(size=(3, 32, 32))
    return image, index % 10


def make_feeder(workers):
    types = {"image": dense_vector(3 * 32 * 32), "label": integer_value(10)}
    return Feeder(range(1000), types, 50, map=load, workers=workers, shuffle=1000, seed=1)


def checksums(batches):
    return [float(np.asarray(batch["image"]).sum()) for batch in batches]


with make_feeder(workers=2) as feeder:
    before = checksums(islice(feeder, 7))
    saved = json.dumps(feeder.state_dict())
print("stopped at", saved)

with make_feeder(workers=1) as feeder:
    feeder.load_state_dict(json.loads(saved))
    after = checksums(feeder)
print("resumed:", {name: round(value, 3) for name, value in feeder.stats().items()})

if before + after != checksums(make_feeder(workers=0)):
    raise SystemExit("the resumed pass differs from an unbroken one")
print(f"{len(before)} + {len(after)} batches, the same as one unbroken pass in one process")
