"""A convolution and its gradients, as matrix products over unfolded panels.

Windows slide over the *large* images, and their positions are the pixels of the *small* ones. A
transposed convolution is the same work with the two sides swapped.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from paddle_compat.base.geometry import LARGEST, Image, Window
from paddle_compat.devices.base import Device, Queue
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.frames import upload_window
from paddle_compat.nn.images.panels import Panel, cut_panels, share_out
from paddle_compat.nn.run import Run

# A product with fewer columns spends much of its time on packing the filters.
_FEWEST_POSITIONS = 256
# Up to this many weights a group, one kernel for all groups beats a BLAS call for each.
_SMALL_GROUP = 200


class Destination(NamedTuple):
    """Where a result goes: it replaces the values if `keep` is 0, and is added if it is 1."""

    values: Tensor
    keep: float
    bias: Tensor | None = None  # one number a filter; only the small side takes it


class Request(NamedTuple):
    """The operands at hand, and the results that are wanted from them.

    `to_small` is computed from `large` and `filters`, `to_large` from `small` and `filters`, and
    `filter_grad` from `large` and `small`.
    """

    filters: Tensor
    large: Tensor | None = None
    small: Tensor | None = None
    to_large: Destination | None = None
    to_small: Destination | None = None
    filter_grad: Tensor | None = None


class Correlation:
    """For one size of image. Filters are a matrix with a row for each channel of the small side."""

    def __init__(
        self, device: Device, window: Window, large: Image, small: Image, groups: int
    ) -> None:
        self.window, self.large, self.small, self.groups = window, large, small, groups
        self.entries = large.channels * window.size[0] * window.size[1]
        if self.entries > LARGEST:
            raise ValueError(f"its window holds {self.entries} values, more than {LARGEST}")
        self.shape = upload_window(window, device, large, small)
        # One group's filters are a matrix of this height and depth.
        self.height, self.depth = small.channels // groups, self.entries // groups
        weights = self.height * self.depth
        self.has_small_groups = groups > 1 and weights <= _SMALL_GROUP and groups * weights < 2**24
        rows = self.entries + small.channels
        wanted = max(device.block_values // rows, _FEWEST_POSITIONS)
        self._most_positions = max(min(wanted, device.most_scratch // rows), 1)
        self._latest_cut: tuple[int, list[list[Panel]]] = (0, [])

    def compute(self, run: Run, batch_size: int, request: Request) -> None:
        cut = self._latest_cut
        if cut[0] != batch_size:
            bundles = cut_panels(batch_size, self.small, self._most_positions)
            cut = self._latest_cut = (batch_size, bundles)
        # Each lane sums its own part of the filter gradient. The lanes do not depend on the number
        # of threads, so neither does the rounding.
        affordable = max(run.device.most_scratch // request.filters.size, 2)
        lanes = share_out(cut[1], min(run.device.most_jobs, affordable))
        grad = request.filter_grad
        partial_sums = None
        if grad is not None and len(lanes) > 1:
            partial_sums = run.scratch("filter gradients", len(lanes), grad.size)
        jobs = [
            functools.partial(_Worker(self, run, request, index).sweep, own, partial_sums)
            for index, own in enumerate(share_out(list(enumerate(lanes)), run.device.threads))
        ]
        run.device.side_by_side(jobs)
        if partial_sums is not None:
            run.kernels.sum_columns(*partial_sums.shape, grad, partial_sums)

    def pixels_under(self, panel: Panel) -> tuple[int, int]:
        """The first pixel of the large side's lines that a panel reads, and how many they hold."""
        stride, padding = self.window.stride[0], self.window.padding[0]
        top = max(panel.top * stride - padding, 0)
        bottom = (panel.top + panel.lines - 1) * stride - padding + self.window.span(0)
        lines = max(min(bottom, self.large.height) - top, 0)
        return min(top, self.large.height) * self.large.width, lines * self.large.width


class _Worker:
    """One thread's share of a request."""

    def __init__(self, correlation: Correlation, run: Run, request: Request, index: int) -> None:
        self._plan = correlation
        self._run = run
        self._request = request
        self._index = index

    def sweep(
        self,
        lanes: Sequence[tuple[int, Sequence[list[Panel]]]],
        partial_sums: Tensor | None,
        queue: Queue,
    ) -> None:
        for lane, bundles in lanes:
            grad, keep = self._request.filter_grad, 1.0
            if partial_sums is not None:
                rows, cols = self._request.filters.shape
                grad, keep = partial_sums.view(lane * rows * cols, rows, cols), 0.0
            for bundle in bundles:
                for panel in bundle:
                    self._do_panel(queue, panel, grad, keep)
                    keep = 1.0

    def _do_panel(self, queue: Queue, panel: Panel, grad: Tensor | None, keep: float) -> None:
        plan, request, kernels = self._plan, self._request, queue.kernels
        first_image, images, top, lines, left, width = panel
        place = (plan.shape, first_image, top, lines, left, width)
        positions = images * lines * width
        entries = self._scratch("window entries", plan.entries, positions)
        filtered = self._scratch("filtered", plan.small.channels, positions)
        small_grid = (plan.small.channels * images, lines * width)

        def small_place(side: Tensor) -> tuple[int, int, int]:
            start = first_image * side.stride + top * plan.small.width + left
            return start, plan.small.pixels, images

        large, small = request.large, request.small
        if large is not None:
            grid = (plan.large.channels, positions)
            kernels.unfold_windows(*grid, entries, large, large.stride, *place)
        if request.to_small is not None:
            out, keep_out, bias = request.to_small
            self._multiply(queue, entries, filtered, transposed=False)
            kernels.scatter_panel(
                *small_grid, out, out.stride, filtered, *small_place(out), bias, keep_out
            )
        if small is not None:
            kernels.gather_panel(*small_grid, filtered, small, small.stride, *small_place(small))
        if grad is not None:
            self._add_filter_grad(queue, filtered, entries, grad, keep)
        if request.to_large is not None:
            out, keep_out, _ = request.to_large
            self._multiply(queue, filtered, entries, transposed=True)
            # An image's first panel sets all its pixels, and the others add to those they read.
            first_pixel, pixels = 0, plan.large.pixels
            if top or left:
                (first_pixel, pixels), keep_out = plan.pixels_under(panel), 1.0
            grid = (images * plan.large.channels, pixels)
            kernels.fold_windows(
                *grid, out, out.stride, entries, *place, images, first_pixel, keep_out
            )

    def _scratch(self, name: str, rows: int, cols: int) -> Tensor:
        return self._run.scratch(f"{name} {self._index}", rows, cols)

    def _by_group(self, *matrices: Tensor) -> Sequence[Sequence[Tensor]]:
        groups = self._plan.groups
        if groups == 1:
            return [matrices]
        heights = [(matrix, matrix.rows // groups) for matrix in matrices]
        return [
            [matrix.row_slice(group * height, (group + 1) * height) for matrix, height in heights]
            for group in range(groups)
        ]

    def _multiply(self, queue: Queue, source: Tensor, out: Tensor, transposed: bool) -> None:
        filters, height, depth = self._request.filters, self._plan.height, self._plan.depth
        if self._plan.has_small_groups:
            layout = (depth, height, 1, depth) if transposed else (height, depth, depth, 1)
            queue.kernels.multiply_groups(*out.shape, out, filters, source, *layout)
            return
        for group in self._by_group(filters, source, out):
            queue.gemm(*group, transposed)

    def _add_filter_grad(
        self, queue: Queue, filtered: Tensor, entries: Tensor, grad: Tensor, keep: float
    ) -> None:
        plan = self._plan
        if plan.has_small_groups:
            sums = self._scratch("group sums", *grad.shape) if keep else grad
            inverses = (-(-(2**32) // divisor) for divisor in (plan.height, plan.depth))
            queue.kernels.sum_group_products(
                grad.size, entries.cols, sums, filtered, entries, plan.depth, *inverses
            )
            if keep:
                queue.kernels.add_scaled(1, grad.size, grad, sums, 1.0)
            return
        for group in self._by_group(filtered, entries, grad):
            queue.gemm(*group, False, True, 1.0, keep)
