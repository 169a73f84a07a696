"""Running a trained network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from paddle_compat.api.machine import GradientMachine
from paddle_compat.config.graph import Layers
from paddle_compat.config.values import as_list
from paddle_compat.constants import CREATE_MODE_TESTING, PARAMETER_VALUE
from paddle_compat.legacy.v2.data_feeder import DataFeeder, Feeding
from paddle_compat.legacy.v2.parameters import Parameters
from paddle_compat.legacy.v2.topology import Topology
from paddle_compat.models import stored_topology
from paddle_compat.nn.outputs import ArrayOutput

__all__ = ["Inference", "infer"]

Field = str | Sequence[str]


class Inference:
    """A network with a copy of `parameters`, for any number of calls.

    The network ends in `output_layer`, or is what `serialize_for_inference` wrote to `fileobj`.
    """

    def __init__(
        self,
        parameters: Parameters,
        output_layer: Layers | None = None,
        fileobj: IO[bytes] | None = None,
    ) -> None:
        if isinstance(output_layer, Parameters):  # release 0.10 took the layer first
            parameters, output_layer = output_layer, parameters
        if not isinstance(parameters, Parameters):
            raise TypeError(f"parameters must be a Parameters object, not {parameters!r}")
        if output_layer is not None:
            topology = Topology(output_layer)
            model, self._slots = topology.proto().SerializeToString(), topology.data_type()
        elif fileobj is not None:
            model, self._slots = stored_topology.read(fileobj)
        else:
            raise ValueError("Inference needs an output_layer or a fileobj")
        machine = GradientMachine.createByConfigProtoStr(
            model, CREATE_MODE_TESTING, [PARAMETER_VALUE]
        )
        parameters._require_all(machine._network.config)
        for weights in machine._network.weights:
            weights.value.write(parameters.get(weights.name))
        machine._network.is_lean = True
        self.__gradient_machine__ = machine

    def iter_infer(
        self, input: Iterable[Any], feeding: Feeding = None
    ) -> Iterator[list[ArrayOutput]]:
        """Run all the samples as one batch, and yield a dict of fields for each output layer."""
        batch = DataFeeder(self._slots, feeding)(input)
        if batch.getBatchSize() or batch.num_samples:
            yield self.__gradient_machine__.forwardTest(batch)

    def iter_infer_field(self, field: Field, **options: Any) -> Iterator[list[np.ndarray]]:
        """For each output layer, the arrays of the fields asked for: "value", "id" or "prob"."""
        names = self.__gradient_machine__._network.output_names
        for outputs in self.iter_infer(**options):
            for name, output in zip(names, outputs, strict=True):
                yield [_field_of(name, output, each) for each in as_list(field)]

    def infer(
        self,
        input: Iterable[Any],
        field: Field = "value",
        flatten_result: bool = True,
        **options: Any,
    ) -> Any:
        """One array for a field, or a list of them for a list of fields.

        The rows of several output layers follow each other; `flatten_result=False` keeps a list.
        """
        by_field = zip(*self.iter_infer_field(field, input=input, **options), strict=True)
        results = [_joined(arrays) if flatten_result else list(arrays) for arrays in by_field]
        return results[0] if len(results) == 1 else results


def _field_of(layer: str, output: ArrayOutput, field: str) -> np.ndarray:
    array = output.get(field)
    if array is None:
        present = [name for name, each in output.items() if each is not None]
        raise ValueError(f"layer {layer!r} gives no field {field!r}; it gives {present}")
    return array


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    if len({array.shape[1:] for array in arrays}) > 1:
        shapes = [array.shape for array in arrays]
        raise ValueError(
            f"outputs of shapes {shapes} make no one array; "
            "use Inference(...).infer(input, flatten_result=False)"
        )
    return np.concatenate(arrays)


def infer(
    output_layer: Layers,
    parameters: Parameters,
    input: Iterable[Any],
    feeding: Feeding = None,
    field: Field = "value",
) -> Any:
    """The output for a list of samples. For many calls, keep an `Inference`."""
    return Inference(parameters, output_layer).infer(input, field, feeding=feeding)
