"""How cuda-convnet scores several views of each case."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.providers._checks import class_ids, matrix, whole


def multiview_cost(labels: ArrayLike, probs: ArrayLike, num_views: int) -> tuple[float, float]:
    """The summed cost and the number of errors, after averaging the views' probabilities.

    `probs` is `(classes, cases * num_views)`. `labels` has each case once, or once per view. A
    true class that shares the highest probability with others is that fraction of a hit.
    """
    num_views = whole("num_views", num_views, 1)
    probabilities = matrix("probs", probs)
    classes, width = probabilities.shape
    cases, rest = divmod(width, num_views)
    ids = class_ids("labels", labels, classes)
    truth = ids[:cases]
    if rest or len(truth) != cases or not classes:
        raise ValueError(
            f"probs of shape {probabilities.shape} is not {num_views} views of {len(ids)} cases"
        )
    if len(ids) != cases and not np.array_equal(ids, np.tile(truth, num_views)):
        raise ValueError(f"expected {cases} labels, or the same {cases} for each view")

    mean = probabilities.reshape(classes, num_views, cases).mean(axis=1, dtype=np.float64)
    is_best = mean == mean.max(axis=0)
    of_truth = truth, np.arange(cases)
    hits = is_best[of_truth] / np.maximum(is_best.sum(axis=0), 1)
    with np.errstate(divide="ignore"):
        return float(-np.log(mean[of_truth]).sum()), float(cases - hits.sum())
