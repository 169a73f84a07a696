"""`SGD` takes a `Feeder` for its reader."""

import numpy as np
import pytest

from paddle_compat import Feeder, dense_vector, integer_value
from support.v2_models import SAMPLES, batches, classifier, new_network, trainer_for  # noqa: F401

SWAPPED = [(label, point) for point, label in SAMPLES]
TYPES = {"label": integer_value(2), "x": dense_vector(4)}


@pytest.mark.parametrize(
    ("samples", "types", "feeding"),
    [(SAMPLES, None, None), (SWAPPED, TYPES, None), (SWAPPED, [*TYPES.values()], ["label", "x"])],
)
def test_it_trains_as_a_reader_does(samples, types, feeding):
    model = classifier()
    first = {name: model.parameters[name].copy() for name in "wb"}
    results = []
    for reader, order in [(batches, None), (Feeder(samples, types, 16), feeding)]:
        for name, values in first.items():
            model.parameters[name] = values
        trainer = trainer_for(model)
        trainer.train(reader, num_passes=2, feeding=order)
        results.append([*model.parameters["w"].ravel(), trainer.test(reader, order).cost])
    np.testing.assert_array_equal(*results)
    assert not np.array_equal(model.parameters["w"], first["w"])


def test_what_it_cannot_read():
    trainer = trainer_for(classifier())
    with pytest.raises(TypeError, match='output="slots"'):
        trainer.train(Feeder(SAMPLES, batch_size=2, output="numpy"))
    with pytest.raises(ValueError, match="must name each slot"):
        trainer.train(Feeder(SAMPLES, batch_size=2), feeding={"x": 0, "label": 2})
