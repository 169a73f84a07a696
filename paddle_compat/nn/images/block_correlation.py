"""A convolution and its gradients on images in blocks, directly or by Winograd's algorithm.

As in `correlation.py`, the windows slide over the *large* images and give the *small* ones.
"""

from __future__ import annotations

from paddle_compat.base.geometry import Image, Window
from paddle_compat.devices import plans
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.blocks import Finish, Source, blocks_width, empty_blocks, finishing
from paddle_compat.nn.images.correlation import Destination, Request
from paddle_compat.nn.images.frames import upload_window
from paddle_compat.nn.run import Run

_MULTIPLIES_PER_CELL = 32  # in the time that a simple kernel takes for one
_WINOGRAD_SIDE = 6
_WINOGRAD_PLANES = _WINOGRAD_SIDE**2
# With fewer channels or filters, the transforms cost about what the products save.
_FEWEST_WINOGRAD_CHANNELS = 16
# In multiplications: the transform of one channel of a tile; and reading one transformed weight,
# or in training also making it.
_TILE_COST, _READING_COST, _PACKING_COST = 150, 3, 20
# From this many weights, on at most this many positions, reading them takes most of the time.
_FEW_POSITIONS, _MANY_WEIGHTS = 256, 1 << 17


def _prefers_winograd(window: Window, large: Image, small: Image, rows: int, trains: bool) -> bool:
    if window[:2] not in (((3, 3), (1, 1)), ((5, 5), (1, 1))) or window.dilation != (1, 1):
        return False
    if min(large.channels, small.channels) < _FEWEST_WINOGRAD_CHANNELS:
        return False
    taps, pairs = window.size[0], large.channels * small.channels
    side = _WINOGRAD_SIDE + 1 - taps
    tiles = rows * -(-small.height // side) * -(-small.width // side)
    products = _WINOGRAD_PLANES * pairs * (tiles + (_PACKING_COST if trains else _READING_COST))
    transforms = _TILE_COST * tiles * (large.channels + small.channels)
    return products + transforms < rows * small.pixels * taps**2 * pairs


# By method, direction and group: the packed filters, and the values that they were packed from.
PackedFilters = dict[tuple[str, bool, int], tuple[Tensor, Tensor]]


class BlockCorrelation:
    """For one size of image. `packed` is the filters' own, and outlasts a change of size."""

    def __init__(
        self,
        device: Device,
        window: Window,
        large: Image,
        small: Image,
        packed: PackedFilters,
        is_depthwise: bool = False,
        group: int = 0,
    ) -> None:
        """With `is_depthwise`, each filter reads only the channel that has its own number."""
        self.large, self.small = large, small
        self._device, self._window, self._packed = device, window, packed
        self._shape = upload_window(window, device, large, small)
        self._is_depthwise, self._group = is_depthwise, group
        self._filter_channels = 1 if is_depthwise else large.channels
        entries = self._filter_channels * window.size[0] * window.size[1]
        self._cost = small.size * entries // _MULTIPLIES_PER_CELL + small.size  # of one image

    @staticmethod
    def suits(device: Device, window: Window, large: Image, small: Image) -> bool:
        """A few filters would leave most lanes idle, and a vast padding would have to be stored."""
        padding_y, padding_x = window.padding
        padded = (large.height + 2 * padding_y) * (large.width + 2 * padding_x)
        return 0 < device.lanes <= 2 * small.channels and padded <= 4 * large.pixels + 1024

    def _method(self, run: Run, rows: int) -> str:
        """The word in the names of the routines."""
        if self._is_depthwise:
            return "depthwise"
        winograd = _prefers_winograd(self._window, self.large, self.small, rows, run.training)
        return "winograd" if winograd else "direct"

    def _pack(self, filters: Tensor, method: str, backward: bool) -> Tensor:
        """The packed filters, which are packed again if their values have changed."""
        device, count, channels = self._device, self.small.channels, self._filter_channels
        backward &= not self._is_depthwise  # which has one layout for both directions
        key = (method, backward, self._group)
        if key not in self._packed:
            plans.depends_on_data()  # A plan would zero them in each replay.
            planes = _WINOGRAD_PLANES if method == "winograd" else filters.cols // channels
            depth, width = (count, channels) if backward else (channels, count)
            packed = device.zeros(planes * depth, width + -width % device.lanes)
            self._packed.setdefault(key, (packed, device.zeros(*filters.shape)))
        packed, seen = self._packed[key]
        pack = getattr(device.kernels, f"pack_{method}")
        pack(*filters.shape, packed, seen, filters, self._shape, backward)
        return packed

    def _is_mostly_filters(self, rows: int, filters: Tensor) -> bool:
        """Then packing them bit by bit in the cache is quicker than checking and reading a copy."""
        return rows * self.small.pixels <= _FEW_POSITIONS and filters.size >= _MANY_WEIGHTS

    def small_side(self, run: Run, large: Tensor, filters: Tensor) -> Source:
        """What computes the small images, from the filters as they are now."""
        method = self._method(run, large.rows)
        if method != "depthwise" and self._is_mostly_filters(large.rows, filters):
            small = empty_blocks(run.workspace, large.rows, self.small)
            routine = getattr(run.kernels, f"convolve_unpacked_{method}")
            routine(large.rows, self._cost, small, large, filters, self._shape, self.small.channels)
            return finishing(small, self.small)
        operands = (large, self._pack(filters, method, False), self._shape, self.small.channels)
        routine, work = getattr(run.kernels, f"convolve_{method}"), (large.rows, self._cost)
        return lambda out, finish: routine(*work, out, *operands, *finish)

    def write_large_side(
        self, run: Run, small: Tensor, filters: Tensor, out: Tensor, earlier: Tensor | None
    ) -> None:
        method = self._method(run, small.rows)
        operands = (small, self._pack(filters, method, True), self._shape, self.small.channels)
        routine = getattr(run.kernels, f"convolve_{method}_backward")
        routine(small.rows, self._cost, out, earlier, *operands)

    def add_filter_grad(self, run: Run, large: Tensor, small: Tensor, grad: Tensor) -> None:
        routine = getattr(run.kernels, f"add_filter_grad_{self._method(run, small.rows)}")
        routine(small.rows, self._cost, grad, large, small, self._shape, self.small.channels)

    def compute(self, run: Run, batch_size: int, request: Request) -> None:
        """As `Correlation.compute`, for a caller whose images are in planes."""

        def room(name: str, image: Image) -> Tensor:
            return run.scratch(name, batch_size, blocks_width(image, run.device))

        def deliver(blocks: Tensor, image: Image, destination: Destination) -> None:
            out, keep, _ = destination
            run.kernels.blocks_to_planes(*out.shape, out, blocks, image.channels, bool(keep))

        large, small = room("large blocks", self.large), room("small blocks", self.small)
        sides = ((large, request.large, self.large), (small, request.small, self.small))
        for blocks, planes, image in sides:
            if planes is not None:
                run.kernels.planes_to_blocks(*planes.shape, blocks, planes, image.channels)
        if request.filter_grad is not None:
            self.add_filter_grad(run, large, small, request.filter_grad)
        # A request has one of these two at most, so its result may overwrite that side's blocks.
        if request.to_small is not None:
            self.small_side(run, large, request.filters)(small, Finish(request.to_small.bias))
            deliver(small, self.small, request.to_small)
        elif request.to_large is not None:
            self.write_large_side(run, small, request.filters, large, None)
            deliver(large, self.large, request.to_large)
