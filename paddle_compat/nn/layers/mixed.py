"""The layers that are made of projections."""

from __future__ import annotations

from functools import partial
from typing import Any

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.channels import Channels
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.operators import OPERATORS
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
        operators = [each.type for each in config.operator_confs]
        return [
            *super().unsupported(config),
            *(f"projection {kind!r}" for kind in kinds if kind not in PROJECTIONS),
            *(f"operator {kind!r}" for kind in operators if kind not in OPERATORS),
        ]

    def set_up(self) -> None:
        self.projections = {
            index: PROJECTIONS[each.proj_conf.type](each.proj_conf, partial(self.weight, index))
            for index, each in enumerate(self.config.inputs)
            if each.HasField("proj_conf")
        }
        self._channel_bias = self.bias(self.config.bias_size or self.size)

    def finish(self, run: Run, inputs: list[Signal], out: Tensor, saved: list[Any]) -> Signal:
        if (bias := self._channel_bias) is not None:
            count = bias.value.cols
            if out.cols != count and (not self.config.shared_biases or out.cols % count):
                raise ValueError(f"its bias of {count} values does not fit {out.cols} columns")
            Channels(run, out, count).add_bias(out, bias.value)
        frames = (each.output_frame(inputs[index]) for index, each in self.projections.items())
        signal = Signal(out, inputs[0].sequences, max(frames, default=(0, 0)))
        signal.saved = saved
        return signal

    def bias_backward(self, run: Run, grad: Tensor) -> None:
        if (bias := self._channel_bias) is not None and bias.grad is not None:
            Channels(run, grad, bias.grad.cols).add_sums(bias.grad, grad)


class Mixed(ProjectionLayer, types=["mixed"]):
    """The sum of projections, and of operators on two inputs."""

    def set_up(self) -> None:
        super().set_up()
        self._operators = [
            OPERATORS[each.type](each, len(self.input_names)) for each in self.config.operator_confs
        ]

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
        frame = (0, 0)
        for operator in self._operators:
            first, second = operator.operands(inputs)
            operator.add(run, first, second, out)
            frame = max(frame, operator.output_frame(first))
        output = self.finish(run, inputs, out, saved)
        output.frame = max(output.frame, frame)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        self.bias_backward(run, grad)
        for (index, projection), saved in zip(self.projections.items(), output.saved, strict=True):
            projection.backward(run, inputs[index], grad, saved)
        for operator in self._operators:
            operator.backward(run, *operator.operands(inputs), grad)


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
