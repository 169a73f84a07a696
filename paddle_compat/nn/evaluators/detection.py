"""The mean average precision of detections. It sorts what it has seen, on the host."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from paddle_compat.devices.base import Device
from paddle_compat.nn.evaluators.ranking import RecordedMetric
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class _Record(enum.IntEnum):
    MISS = 0
    HIT = 1
    OBJECT = 2


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The intersection over the union, for each pair."""
    a, b = boxes[:, None], others[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=2)
    union = sum((each[..., 2:] - each[..., :2]).prod(axis=2) for each in (a, b)) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)


def _eleven_points(precision: np.ndarray, recall: np.ndarray) -> float:
    return sum(precision[recall >= point / 10].max(initial=0) for point in range(11)) / 11


def _integral(precision: np.ndarray, recall: np.ndarray) -> float:
    return float(precision @ np.diff(recall, prepend=0))


_AVERAGES = {"11point": _eleven_points, "Integral": _integral}


class MeanAveragePrecision(RecordedMetric, types=["detection_map"]):
    """In percent, over the classes that have both objects and detections.

    A record is a class, a probability, and what happened.
    """

    width = 3

    def __init__(self, config: Any, device: Device) -> None:
        super().__init__(config, device)
        if config.ap_type not in _AVERAGES:
            raise ValueError(
                f"evaluator {self.name!r}: ap_type is {config.ap_type!r}, "
                f"expected one of {list(_AVERAGES)}"
            )

    def add(self, run: Run, inputs: list[Signal]) -> None:
        found, labels = inputs[0].dense(7).read(), inputs[1].dense(6).read()
        starts = inputs[1].checked_sequences().starts
        found = found[np.lexsort((-found[:, 2], found[:, 0]))]
        firsts = found[:, 0].searchsorted(np.arange(len(starts)))
        if firsts[-1] - firsts[0] != len(found):
            raise ValueError(f"a detection lies in none of the {len(starts) - 1} labelled images")
        for image in range(len(starts) - 1):
            self._add_image(
                found[firsts[image] : firsts[image + 1]], labels[starts[image] : starts[image + 1]]
            )

    def _add_image(self, found: np.ndarray, labels: np.ndarray) -> None:
        """`found` comes best first, and only the first detection of an object is a hit."""
        counted = (abs(labels[:, 5]) < 1e-6) | self.config.evaluate_difficult
        objects = np.full((counted.sum(), self.width), float(_Record.OBJECT))
        objects[:, 0] = labels[counted, 0]
        self.add_state(objects)
        records = np.column_stack([found[:, 1:3], np.full(len(found), _Record.MISS)])
        if len(labels):
            overlaps = _overlaps(found[:, 3:], labels[:, 1:5])
            overlaps[found[:, 1, None] != labels[:, 0]] = -1
            closest = overlaps.argmax(axis=1)
            near = overlaps.max(axis=1) > np.float32(self.config.overlap_threshold)
            hits = np.flatnonzero(near)[np.unique(closest[near], return_index=True)[1]]
            records[hits, 2] = _Record.HIT
            records = records[~near | counted[closest]]
        self.add_state(records)

    def values(self) -> dict[str, float]:
        records = self.state()
        classes, _, kinds = records[np.argsort(-records[:, 1], kind="stable")].T
        averages = []
        for label in np.unique(classes[kinds == _Record.OBJECT]):
            own = kinds[classes == label]
            hits = own[own != _Record.OBJECT].cumsum().astype(np.float32)
            if len(hits):
                # The recall is a float32, since its rounding decided whether it reached a point.
                recall = (hits / np.float32(len(own) - len(hits))).astype(float)
                precision = hits / np.arange(1, len(hits) + 1)
                averages.append(_AVERAGES[self.config.ap_type](precision, recall))
        return {self.name: 100 * float(np.mean(averages)) if averages else 0.0}

    def report(self) -> str:
        return f"Detection mAP={self.values()[self.name]:g}"
