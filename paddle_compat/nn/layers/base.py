"""What all layers share: their parameters, bias, activation, dropout and error clipping."""

from __future__ import annotations

import copy
import warnings
import zlib
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.activations import ACTIVATIONS, IDENTITY
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, keys_within, sample_count
from paddle_compat.nn.weights import ShapedWeights, Weights

LAYERS: dict[str, type[Layer]] = {}
_VARIANTS: list[tuple[Callable[[Any], bool], type[Layer]]] = []


def layer_class(config: Any) -> type[Layer] | None:
    """The class that runs a `LayerConfig`, if there is one."""
    return next((kind for fits, kind in _VARIANTS if fits(config)), LAYERS.get(config.type))


class Layer:
    """Subclass it as `class Name(Layer, types=["legacy_type"])`; write `forward` and `backward`.

    A layer keeps nothing of a batch: what `backward` needs goes in `output.saved`. It reports bad
    input with `ValueError`, to which the network adds its name. Kernels check no bounds, so it
    checks every size that it did not choose itself.
    """

    # The fewest and the most inputs that it takes.
    input_count: ClassVar[tuple[int, int | None]] = (1, 1)
    # A cost starts the backward pass, so it runs without a gradient of its own.
    is_cost: ClassVar[bool] = False
    # The factor that a cost puts on its gradient, and not on its output.
    coefficient: float = 1.0
    # False if it does not pair its inputs' rows, so that their sequences may differ in length.
    aligned_inputs: ClassVar[bool] = True
    # False for a layer that applies its bias, or its activation, in `forward` and `backward`.
    standard_bias: ClassVar[bool] = True
    standard_activation: ClassVar[bool] = True
    # False where the legacy layer skipped dropout and error clipping: saved models rely on that.
    # Those layers skipped the standard activation too.
    regularised: ClassVar[bool] = True

    def __init_subclass__(
        cls, types: list[str] | None = None, when: Callable[[Any], bool] | None = None
    ) -> None:
        """With `when`, it runs only those configs of the types for which that is true."""
        if when is None:
            LAYERS.update(dict.fromkeys(types or (), cls))
        else:
            _VARIANTS.append((lambda config: config.type in (types or ()) and when(config), cls))

    def __init__(
        self, config: Any, earlier: Mapping[str, Layer], parameters: Mapping[str, Weights]
    ) -> None:
        if self.skips_activation(config):
            warnings.warn(
                f"layer {config.name!r}: as in PaddlePaddle, a {config.type} layer does not apply "
                f"its activation, {config.active_type!r}; add an addto layer after it",
                stacklevel=2,
            )
            config = copy.deepcopy(config)
            config.active_type = ""
        self.config = config
        self.name: str = config.name
        self.type: str = config.type
        self.size: int = config.size
        self.frame: tuple[int, int] = (config.height, config.width)
        self.input_names: list[str] = [each.input_layer_name for each in config.inputs]
        self._check_inputs(earlier)
        self.input_sizes = [earlier[name].size for name in self.input_names]
        self._parameters = parameters
        self.learned: list[Weights] = []
        self.sparsely_updated: list[Weights] = []
        self._bias = self.bias(self.size) if self.standard_bias else None
        self.activation = ACTIVATIONS[config.active_type] if self.standard_activation else IDENTITY
        self.drop_rate: float = config.drop_rate
        if not 0 <= self.drop_rate <= 1:
            raise ValueError(f"drop_rate is {self.drop_rate}, expected 0 to 1")
        if self.drop_rate and config.active_type.endswith("softmax"):
            raise ValueError("dropout cannot follow a softmax in the same layer")
        self._error_limit: float = config.error_clipping_threshold
        if not self.regularised and (self.drop_rate or self._error_limit):
            warnings.warn(
                f"layer {self.name!r}: as in PaddlePaddle, drop_rate and error_clipping_threshold "
                f"have no effect on a {self.type} layer; add a dropout_layer after it",
                stacklevel=2,
            )
            self.drop_rate = self._error_limit = 0.0
        self._dropout_key = zlib.crc32(self.name.encode())
        self.set_up()

    @classmethod
    def skips_activation(cls, config: Any) -> bool:
        """Whether `config` names an activation that the legacy layer accepted and never applied."""
        is_named = config.active_type not in ("", "linear")
        return is_named and cls.standard_activation and not cls.regularised

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        """The options in `config` that this layer cannot honour."""
        found = [] if config.active_type in ACTIVATIONS else [f"activation {config.active_type!r}"]
        arguments = [each.input_layer_argument for each in config.inputs]
        return found + [f"input_layer_argument {name!r}" for name in arguments if name]

    def _check_inputs(self, earlier: Mapping[str, Layer]) -> None:
        fewest, most = self.input_count
        count = len(self.input_names)
        if count < fewest or (most is not None and count > most):
            wanted = f"{fewest} or more" if most is None else f"{fewest} to {most}"
            raise ValueError(
                f"it has {count} inputs, expected {fewest if fewest == most else wanted}"
            )
        for name in self.input_names:
            if name not in earlier:
                raise ValueError(f"its input {name!r} is not an earlier layer")

    def parameter(self, name: str, rows: int, cols: int) -> ShapedWeights:
        if name not in self._parameters:
            raise ValueError(f"its parameter {name!r} is not in the model")
        weights = self._parameters[name]
        if weights.grad is not None and weights not in self.learned:
            self.learned.append(weights)
            if weights.is_sparse_update:
                self.sparsely_updated.append(weights)
        return weights.shaped(rows, cols)

    def weight(self, index: int, rows: int, cols: int) -> ShapedWeights:
        """The parameter of input `index`, which must have this many values."""
        return self.parameter(self.config.inputs[index].input_parameter_name, rows, cols)

    def bias(self, size: int) -> ShapedWeights | None:
        name = self.config.bias_parameter_name
        return self.parameter(name, 1, size) if name else None

    def set_up(self) -> None:
        """Read the config and fetch the parameters."""

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        """The output, before the bias and the activation.

        Those two overwrite it, so it must not share memory with an input.
        """
        raise NotImplementedError

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        """Add to the gradients of the inputs and parameters. `output.grad` may be overwritten."""
        raise NotImplementedError

    def finish_forward(self, run: Run, output: Signal) -> None:
        if self._bias is not None:
            value = output.dense(self.size)
            run.kernels.add_bias(value.rows, value.cols, value, self._bias.value)
        self.activation.forward(run, output)
        if self.drop_rate:
            value = output.dense()
            if run.training:
                self._drop(run, output, value)
            else:
                run.kernels.scale_and_shift(1, value.size, value, value, 1 - self.drop_rate, 0.0)

    def start_backward(self, run: Run, output: Signal) -> None:
        grad = output.grad
        if grad is None:
            return
        if self._error_limit > 0:
            limit = self._error_limit
            run.kernels.clip_values(1, grad.size, grad, grad, -limit, limit)
        # Dropout has changed the output, from which the slope is found. That does no harm: the
        # values that it kept are unchanged, and the gradient of the others is zeroed next.
        self.activation.backward(run, output, grad)
        if self.drop_rate:
            self._drop(run, output, grad)
        if self._bias is not None and self._bias.grad is not None:
            run.kernels.sum_columns(grad.rows, grad.cols, self._bias.grad, grad)

    def _drop(self, run: Run, output: Signal, values: Tensor) -> None:
        mask = (*values.shape, values, self.drop_rate, *run.kernel_random_key(), self._dropout_key)
        keys = run.sample_keys
        if keys is not None and sample_count(output) == len(keys):
            keys = keys if output.sequences is None else keys_within(keys, output.sequences.starts)
            run.kernels.drop_out_keyed(*mask, run.upload(keys))
        else:
            run.kernels.drop_out(*mask, run.first_row)


def output_grad(output: Signal) -> Tensor:
    """The gradient that `backward` was called for."""
    if output.grad is None:
        raise RuntimeError(f"layer {output.name!r} has no gradient")
    return output.grad


class DataLayer(Layer, types=["data"]):
    """Stands for a slot of the batch; the network fills it."""

    input_count = (0, 0)
    regularised = False
