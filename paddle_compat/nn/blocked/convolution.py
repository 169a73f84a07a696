"""Convolution of images in blocks, directly or by Winograd's algorithm."""

from __future__ import annotations

from typing import Any, NamedTuple

from paddle_compat.base.geometry import Image, Window
from paddle_compat.devices import plans
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.blocked.base import InBlocks
from paddle_compat.nn.blocked.blocks import Blocks, Finish, to_blocks
from paddle_compat.nn.blocked.signals import BlockedSignal, add_blocked_grad, holding
from paddle_compat.nn.images.frames import upload_window
from paddle_compat.nn.layers.convolution import Convolution
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

_MULTIPLIES_PER_CELL = 32  # in the time that a simple kernel takes for one
_WINOGRAD_SIDE = 6
_WINOGRAD_PLANES = _WINOGRAD_SIDE**2
# With fewer channels or filters, the transforms cost about what the products save.
_FEWEST_WINOGRAD_CHANNELS = 16
# In multiplications: the transform of one channel of a tile; and reading one transformed weight,
# or in training also making it.
_TILE_COST, _READING_COST, _PACKING_COST = 150, 3, 20


def prefers_winograd(window: Window, image: Image, output: Image, rows: int, trains: bool) -> bool:
    if window[:2] not in (((3, 3), (1, 1)), ((5, 5), (1, 1))) or window.dilation != (1, 1):
        return False
    if min(image.channels, output.channels) < _FEWEST_WINOGRAD_CHANNELS:
        return False
    taps, pairs = window.size[0], image.channels * output.channels
    side = _WINOGRAD_SIDE + 1 - taps
    tiles = rows * -(-output.height // side) * -(-output.width // side)
    products = _WINOGRAD_PLANES * pairs * (tiles + (_PACKING_COST if trains else _READING_COST))
    transforms = _TILE_COST * tiles * (image.channels + output.channels)
    return products + transforms < rows * output.pixels * taps**2 * pairs


class _Geometry(NamedTuple):
    image: Image
    output: Image
    shape: Tensor
    cost: int  # of one image, in cells


class _Saved(NamedTuple):
    geometry: _Geometry
    method: str  # "direct" or "winograd", as in the names of the routines
    images: Tensor


class BlockedConvolution(InBlocks, Convolution):
    @classmethod
    def suits(cls, config: Any) -> bool:
        is_ordinary = config.type.endswith("conv") and len(config.inputs) == 1
        shares_biases = config.shared_biases or not config.bias_parameter_name
        is_whole = is_ordinary and config.inputs[0].conv_conf.groups == 1
        return is_whole and shares_biases and super().suits(config)

    def set_up(self) -> None:
        super().set_up()
        self._window, self._filters = self._banks[0].window, self._weights[0]
        self._latest: _Geometry | None = None
        # By method and direction: the packed filters, and the values that they were packed from.
        self._packed: dict[tuple[str, bool], tuple[Tensor, Tensor]] = {}

    def _suits_image(self, run: Run, image: Image) -> bool:
        """A few filters would leave most lanes idle, and a vast padding would have to be stored."""
        padding_y, padding_x = self._window.padding
        padded = (image.height + 2 * padding_y) * (image.width + 2 * padding_x)
        return 2 * self._count >= run.device.lanes and padded <= 4 * image.pixels + 1024

    def _geometry(self, run: Run, image: Image) -> _Geometry:
        geometry = self._latest
        if geometry is None or geometry.image != image:
            output = self._window.slide(image, self._count)
            shape = upload_window(self._window, run.device, image, output)
            cost = output.pixels * self._filters.value.size // _MULTIPLIES_PER_CELL + output.size
            geometry = self._latest = _Geometry(image, output, shape, cost)
        return geometry

    def _pack(self, run: Run, geometry: _Geometry, method: str, backward: bool) -> Tensor:
        """The packed filters, which are packed again if the parameter has changed."""
        values, channels = self._filters.value, geometry.image.channels
        if (method, backward) not in self._packed:
            plans.depends_on_data()  # A plan would zero them in each replay.
            planes = _WINOGRAD_PLANES if method == "winograd" else values.cols // channels
            depth, width = (self._count, channels) if backward else (channels, self._count)
            packed = run.device.zeros(planes * depth, width + -width % run.device.lanes)
            self._packed.setdefault((method, backward), (packed, run.device.zeros(*values.shape)))
        packed, seen = self._packed[method, backward]
        pack = getattr(run.kernels, f"pack_{method}")
        pack(*values.shape, packed, seen, values, geometry.shape, backward)
        return packed

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        signal, rows, count = inputs[0], inputs[0].rows, self._count
        image = self._banks[0].input_of(signal)
        if not self._suits_image(run, image):
            return super().forward(run, inputs)
        geometry = self._geometry(run, image)
        if blocked := holding(signal, image):
            images = blocked.blocks.tensor()
        else:
            images = to_blocks(run.workspace, signal.dense(), image)
        winograd = prefers_winograd(self._window, image, geometry.output, rows, run.training)
        method = "winograd" if winograd else "direct"
        packed = self._pack(run, geometry, method, backward=False)
        routine = getattr(run.kernels, f"convolve_{method}")

        def convolve(out: Tensor, finish: Finish) -> None:
            routine(rows, geometry.cost, out, images, packed, geometry.shape, count, *finish)

        bias = run.copy_of(self._shared_biases.value) if self._shared_biases else None
        blocks = Blocks(run.workspace, rows, geometry.output, convolve, Finish(bias))
        output = BlockedSignal(run, blocks, signal.sequences, geometry.output.frame)
        if run.training:
            output.saved = _Saved(geometry, method, images)
        return output

    def finish_forward(self, run: Run, output: Signal) -> None:
        super().finish_forward(run, output)
        if run.training and isinstance(output, BlockedSignal):
            output.blocks.tensor()  # The backward pass needs it, so no later step may be fused.

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if not isinstance(output, BlockedSignal):
            super().backward(run, inputs, output)
            return
        geometry, method, images = output.saved
        biases, count = self._shared_biases, self._count
        grad = self.grad_before_relu(run, output, biases.grad if biases else None)
        work, shape = (grad.rows, geometry.cost), geometry.shape
        if self._filters.grad is not None:
            add = getattr(run.kernels, f"add_filter_grad_{method}")
            add(*work, self._filters.grad, images, grad, shape, count)
        if inputs[0].needs_grad:
            packed = self._pack(run, geometry, method, backward=True)
            routine = getattr(run.kernels, f"convolve_{method}_backward")

            def write(out: Tensor, earlier: Tensor | None) -> None:
                routine(*work, out, earlier, grad, packed, shape, count)

            add_blocked_grad(run, inputs[0], geometry.image, write)
