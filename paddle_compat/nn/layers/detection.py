"""The single-shot detector (SSD): its prior boxes, its loss, and the boxes that it reports."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from paddle_compat.base.geometry import Pair
from paddle_compat.devices.tensor import INT, Tensor
from paddle_compat.nn.activations import ACTIVATIONS
from paddle_compat.nn.layers.kinds import Final, MapReader, Plain
from paddle_compat.nn.layers.regions import add_transposes, framed
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

# As in `swig/kernels/boxes.h`.
_PRIOR_SIZE = 8
LABEL_SIZE = 6
DETECTION_SIZE = 7


def prior_boxes(conf: Any, cells: Pair, image: Pair) -> np.ndarray:
    """One row: each box's corners, as shares of the image, and its variances."""
    squares = [
        side
        for least in conf.min_size
        for side in (least, *(math.sqrt(least * most) for most in conf.max_size))
    ]
    roots = [math.sqrt(ratio) for ratio in conf.aspect_ratio if abs(ratio - 1) >= 1e-6]
    last = conf.min_size[-1]
    stretched = [(last * each, last / each) for root in roots for each in (root, 1 / root)]
    sizes = np.array([*zip(squares, squares, strict=True), *stretched])  # width, height
    y, x = ((np.arange(count) + 0.5) / count for count in cells)
    centres = np.stack(np.meshgrid(x, y), axis=2)[:, :, None]
    reach = sizes / 2 / image[::-1]
    boxes = np.empty((*cells, len(reach), _PRIOR_SIZE))
    boxes[..., :4] = np.concatenate([centres - reach, centres + reach], axis=3).clip(0, 1)
    boxes[..., 4:] = list(conf.variance)
    return boxes.reshape(1, -1)


class PriorBoxes(Final, MapReader, types=["priorbox"]):
    """It gives one row for the whole batch."""

    input_count = (2, 2)

    def set_up(self) -> None:
        self._conf = conf = self.config.inputs[0].priorbox_conf
        if len(conf.variance) != 4 or not conf.min_size or min([1, *conf.aspect_ratio]) <= 0:
            raise ValueError("it needs 4 variances, a min_size, and aspect ratios above 0")
        self._latest: tuple[tuple[Pair, Pair], Tensor] | None = None

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        cells, image = (
            framed(inputs[0], self.map_frame)[1].frame,
            framed(inputs[1], (0, 0))[1].frame,
        )
        latest = self._latest
        if latest is None or latest[0] != (cells, image):
            latest = self._latest = (
                (cells, image),
                run.device.from_host(prior_boxes(self._conf, cells, image)),
            )
        return Signal(latest[1])


class BoxReader(Plain):
    """Its first input is the priors. Its last are the maps of offsets, and then those of scores."""

    aligned_inputs = False
    conf_field: ClassVar[str]
    first_map: ClassVar[int]

    def set_up(self) -> None:
        self.conf: Any = getattr(self.config.inputs[0], self.conf_field)
        if not 0 < 2 * self.conf.input_num == len(self.input_names) - self.first_map:
            raise ValueError(f"its inputs do not hold {self.conf.input_num} pairs of maps")
        if not self.conf.background_id < self.conf.num_classes:
            raise ValueError(f"its background is none of its {self.conf.num_classes} classes")

    def maps(self, inputs: list[Signal]) -> tuple[list[Signal], list[Signal], list[int]]:
        """The maps of offsets, those of scores, and the pixels of each pair."""
        middle = self.first_map + self.conf.input_num
        offsets = inputs[self.first_map : middle]
        pixels = [framed(each, (self.conf.height, self.conf.width))[1].pixels for each in offsets]
        return offsets, inputs[middle:], pixels

    def read(self, run: Run, inputs: list[Signal]) -> tuple[Tensor, Tensor, Tensor]:
        """The priors, a row each; each image's offsets; and its chances of each class."""
        priors, classes = inputs[0].dense(), self.conf.num_classes
        if priors.size % _PRIOR_SIZE:
            raise ValueError(f"input {inputs[0].name!r} does not hold boxes of 8 values each")
        priors = priors.reshape(priors.size // _PRIOR_SIZE, _PRIOR_SIZE)
        offset_maps, score_maps, pixels = self.maps(inputs)
        rows = offset_maps[0].rows
        offsets = _join(run, offset_maps, pixels, rows, priors.rows, 4)
        chances = _join(run, score_maps, pixels, rows, priors.rows, classes)
        ACTIVATIONS["softmax"].forward(run, Signal(chances.reshape(rows * priors.rows, classes)))
        return priors, offsets, chances


def _join(
    run: Run, maps: list[Signal], pixels: list[int], rows: int, priors: int, each: int
) -> Tensor:
    """The maps side by side, pixel by pixel, which gives `each` values for every prior."""
    parts = [signal.dense(None, rows) for signal in maps]
    has_rest = any(part.cols % count for part, count in zip(parts, pixels, strict=True))
    if has_rest or sum(part.cols for part in parts) != priors * each:
        names = ", ".join(repr(signal.name) for signal in maps)
        raise ValueError(
            f"{names} must give {each} values for each of {priors} prior boxes, but give "
            f"{[part.cols for part in parts]} values at {pixels} pixels"
        )
    out, left = run.zeros(rows, priors * each), 0
    for part, count in zip(parts, pixels, strict=True):
        add_transposes(run, out.col_slice(left, left + part.cols), part, part.cols // count)
        left += part.cols
    return out


def _add_to_maps(run: Run, maps: list[Signal], pixels: list[int], slopes: Tensor) -> None:
    left = 0
    for signal, count in zip(maps, pixels, strict=True):
        right = left + signal.dense().cols
        if (target := run.grad(signal)) is not None:
            add_transposes(run, target, slopes.col_slice(left, right), count)
        left = right


class MultiboxLoss(BoxReader, types=["multibox_loss"]):
    """Every row holds the loss of the whole batch, and the gradient is that of one row."""

    input_count = (4, None)
    is_cost = True
    conf_field = "multibox_loss_conf"
    first_map = 2

    def _labels(self, run: Run, signal: Signal, images: int) -> tuple[Tensor, Tensor]:
        labels, starts = signal.dense(LABEL_SIZE), signal.checked_sequences().starts
        if len(starts) - 1 != images:
            raise ValueError(f"{signal.name!r} has {len(starts) - 1} sequences for {images} images")
        classes = labels.read()[:, 0]
        for row in np.flatnonzero(~((classes >= 0) & (classes < self.conf.num_classes)))[:1]:
            raise ValueError(
                f"input {signal.name!r} has class {classes[row]:g} in row {row}, "
                f"outside the range 0 to {self.conf.num_classes - 1}"
            )
        return labels, run.upload(starts)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        conf, kernels = self.conf, run.kernels
        priors, offsets, chances = self.read(run, inputs)
        images, count = grid = (offsets.rows, priors.rows)
        labels, starts = self._labels(run, inputs[1], images)
        classes = (conf.num_classes, conf.background_id)

        matches, hardness, positives = run.empty(*grid, INT), run.empty(*grid), run.empty(images, 1)
        wishes, order = run.empty(labels.rows, 1, INT), run.empty(*grid, INT)
        kernels.claim_priors(images, 1, matches, wishes, priors, count, labels, starts)
        limits = (conf.overlap_threshold, conf.neg_overlap)
        kernels.match_priors(
            *grid, matches, hardness, priors, labels, starts, chances, *classes, *limits
        )
        # The legacy drops the fraction of the ratio.
        ratio = int(min(count, max(0, conf.neg_pos_ratio)))
        kernels.mine_negatives(images, 1, matches, positives, order, hardness, count, ratio)

        losses, matched, total = run.empty(*grid), run.zeros(1, 1), run.empty(1, 1)
        kernels.sum_columns(images, 1, matched, positives)
        kernels.multibox_losses(
            *grid, losses, offsets, chances, matches, priors, labels, matched, *classes
        )
        kernels.sum_rows(1, losses.size, total, losses)
        output = Signal(run.zeros(images, 1))
        kernels.add_bias(images, 1, output.value, total)
        output.saved = (offsets, chances)  # which now hold their slopes
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        *both_maps, pixels = self.maps(inputs)
        for maps, slopes in zip(both_maps, output.saved, strict=True):
            _add_to_maps(run, maps, pixels, slopes)


class Detections(Final, BoxReader, types=["detection_output"]):
    """A row for each box that is found: its image, its class, its probability and its corners."""

    input_count = (3, None)
    conf_field = "detection_output_conf"
    first_map = 1

    def _choose(self, run: Run, chances: Tensor) -> np.ndarray:
        """The places of each image's most likely boxes, in the order in which they lie."""
        count = min(self.conf.keep_top_k or chances.cols, chances.cols)
        starts = np.arange(chances.rows + 1) * chances.cols
        best = run.empty(chances.rows, count, INT)
        run.kernels.best_of_segments(
            best.rows, 1, best, None, count, chances, run.upload(starts), None, 0.0
        )
        places = best.read()  # Their number decides the size of the output.
        return np.sort((places + starts[:-1, None])[places >= 0])

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        conf, kernels = self.conf, run.kernels
        priors, boxes, chances = self.read(run, inputs)
        images, count, classes = boxes.rows, priors.rows, conf.num_classes
        kernels.decode_boxes(images, count, boxes, priors)
        places = min(conf.nms_top_k or count, count)
        kept = (
            run.empty(images, classes * places, INT),
            run.empty(images, classes * places),
            places,
        )
        least = float(np.nextafter(np.float32(conf.confidence_threshold), np.float32(np.inf)))
        limits = (conf.background_id, least, conf.nms_threshold)
        kernels.suppress_overlaps(images, classes, *kept, boxes, chances, count, *limits)
        chosen = run.upload(self._choose(run, kept[1]))
        out = run.empty(chosen.rows, DETECTION_SIZE)
        kernels.write_detections(out.rows, 1, out, chosen, *kept, boxes, count, classes)
        return Signal(out)
