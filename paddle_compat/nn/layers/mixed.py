"""The layers that are made of projections."""

from __future__ import annotations

from typing import Any

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.projections import PROJECTIONS
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class ProjectionLayer(Layer):
    """Its bias has one value for each column or, after convolutions, for each channel."""

    input_count = (1, None)
    standard_bias = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        kinds = [each.proj_conf.type for each in config.inputs if each.HasField("proj_conf")]
        return [
            *super().unsupported(config),
            *(f"projection {kind!r}" for kind in kinds if kind not in PROJECTIONS),
            *(f"operator {op.type!r}" for op in config.operator_confs if op.type != "dot_mul"),
        ]

    def set_up(self) -> None:
        self.projections = {
            index: PROJECTIONS[each.proj_conf.type](self, index)
            for index, each in enumerate(self.config.inputs)
            if each.HasField("proj_conf")
        }
        self._channel_bias = self.bias(self.config.bias_size or self.size)

    def _positions(self, values: Tensor, channels: int) -> int:
        """How many columns share each value of the bias."""
        if values.cols != channels and (not self.config.shared_biases or values.cols % channels):
            raise ValueError(f"its bias of {channels} values does not fit {values.cols} columns")
        return values.cols // channels

    def finish(self, run: Run, inputs: list[Signal], out: Tensor, saved: list[Any]) -> Signal:
        if (bias := self._channel_bias) is not None:
            channels = bias.value.cols
            if (positions := self._positions(out, channels)) == 1:
                run.kernels.add_bias(out.rows, out.cols, out, bias.value)
            else:
                run.kernels.add_repeating_bias(
                    out.rows * channels, positions, out, bias.value, channels
                )
        frames = (each.output_frame(inputs[index]) for index, each in self.projections.items())
        signal = Signal(out, inputs[0].sequences, max(frames, default=(0, 0)))
        signal.saved = saved
        return signal

    def bias_backward(self, run: Run, grad: Tensor) -> None:
        if (bias := self._channel_bias) is None or bias.grad is None:
            return
        rows, channels = grad.rows, bias.grad.cols
        if (positions := self._positions(grad, channels)) > 1:
            sums = run.scratch("channel sums", rows, channels)
            run.kernels.sum_rows(rows * channels, positions, sums, grad)
            grad = sums
        run.kernels.sum_columns(rows, channels, bias.grad, grad)


class Mixed(ProjectionLayer, types=["mixed"]):
    """The sum of projections, and of scaled products of two inputs."""

    def set_up(self) -> None:
        super().set_up()
        self._products = []
        for operator in self.config.operator_confs:
            indices = list(operator.input_indices)
            if len(indices) != 2 or not all(0 <= i < len(self.input_names) for i in indices):
                raise ValueError(f"a dot_mul operator needs two of its inputs, got {indices}")
            self._products.append((*indices, operator.dotmul_scale))

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        sizes = {each.output_size(inputs[index]) for index, each in self.projections.items()}
        if len(sizes) > 1:
            raise ValueError(f"its projections have different sizes: {sorted(sizes)}")
        rows = inputs[0].rows
        out = run.empty(rows, sizes.pop()) if sizes else run.zeros(rows, self.size)
        saved: list[Any] = []
        for index, projection in self.projections.items():
            inputs[index].require_rows(rows)
            apply = projection.add if saved else projection.write
            saved.append(apply(run, inputs[index], out))
        for first, second, scale in self._products:
            left, right = (inputs[i].dense(out.cols, rows) for i in (first, second))
            run.kernels.add_product(1, out.size, out, left, right, scale)
        return self.finish(run, inputs, out, saved)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        self.bias_backward(run, grad)
        for (index, projection), saved in zip(self.projections.items(), output.saved, strict=True):
            projection.backward(run, inputs[index], grad, saved)
        for first, second, scale in self._products:
            for own, other in ((first, second), (second, first)):
                if (target := run.grad(inputs[own])) is not None:
                    run.kernels.add_product(1, grad.size, target, grad, inputs[other].value, scale)


class ConcatProjections(ProjectionLayer, types=["concat2"]):
    def _parts(self, inputs: list[Signal], whole: Tensor) -> list[Tensor]:
        parts, left = [], 0
        for index, projection in self.projections.items():
            size = projection.output_size(inputs[index])
            parts.append(whole.col_slice(left, left + size))
            left += size
        return parts

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        size = sum(each.output_size(inputs[index]) for index, each in self.projections.items())
        out = run.empty(inputs[0].rows, size)
        saved = []
        parts = self._parts(inputs, out)
        for (index, projection), part in zip(self.projections.items(), parts, strict=True):
            inputs[index].require_rows(out.rows)
            own = run.scratch("projection", *part.shape)
            saved.append(projection.write(run, inputs[index], own))
            run.kernels.copy_columns(*part.shape, part, part.stride, own, own.stride)
        return self.finish(run, inputs, out, saved)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        self.bias_backward(run, grad)
        steps = zip(self.projections.items(), self._parts(inputs, grad), output.saved, strict=True)
        for (index, projection), part, saved in steps:
            own = run.scratch("projection", *part.shape)
            run.kernels.copy_columns(*part.shape, own, own.stride, part, part.stride)
            projection.backward(run, inputs[index], own, saved)
