"""Evaluators that average one score a row: the error rates and the sums."""

from __future__ import annotations

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.evaluators.base import MeanMetric
from paddle_compat.nn.labels import dense_labels, numbers, row_weights
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class ClassificationError(MeanMetric, types=["classification_error"]):
    def row_errors(self, run: Run, output: Signal, label: Signal) -> Tensor:
        scores = output.dense()
        rows, cols = scores.shape
        errors = run.scratch("errors", rows, 1)
        if label.ids is not None:
            ids = label.checked_ids(cols, rows).tensor
            run.kernels.rank_of_label(rows, cols, errors, scores, ids)
            run.kernels.mark_at_least(1, rows, errors, self.config.top_k)
        else:
            # As in the legacy, a dense label scores the number of wrong columns, and a sparse label
            # scores the share of them.
            sparse, threshold = label.sparse is not None, self.config.classification_threshold
            labels = dense_labels(run, label, rows, cols, binary=True)
            kernel = run.kernels.share_of_wrong_labels if sparse else run.kernels.wrong_labels
            kernel(rows, cols, errors, scores, labels, threshold)
        return errors

    def add(self, run: Run, inputs: list[Signal]) -> None:
        errors = self.row_errors(run, inputs[0], inputs[1])
        self.add_scores(run, errors, row_weights(inputs, 2, errors.rows))

    def report(self) -> str:
        if self.config.top_k == 1:
            return super().report()
        return f" top_{self.config.top_k}_error={self.values()[self.name]:g}"


class SequenceError(ClassificationError, types=["seq_classification_error"]):
    """The share of sequences with any wrong step. Steps of weight 0 do not count."""

    def add(self, run: Run, inputs: list[Signal]) -> None:
        starts = run.upload(inputs[0].checked_sequences().starts)
        errors, wrong = self.row_errors(run, inputs[0], inputs[1]), run.zeros(starts.rows - 1, 1)
        if (weights := row_weights(inputs, 2, errors.rows)) is not None:
            run.kernels.scale_rows(errors.rows, 1, errors, errors, weights)
        run.kernels.sum_segments(wrong.rows, 1, wrong, starts, None, errors)
        run.kernels.mark_at_least(1, wrong.rows, wrong, 1e-30)
        self.add_scores(run, wrong)


class Sum(MeanMetric, types=["sum"]):
    """The mean over rows of each row's sum."""

    input_count = (1, 2)

    def row_scores(self, run: Run, values: Tensor) -> Tensor:
        scores = run.scratch("scores", values.rows, 1)
        run.kernels.sum_rows(values.rows, values.cols, scores, values)
        return scores

    def add(self, run: Run, inputs: list[Signal]) -> None:
        values = numbers(run, inputs[0], inputs[0].rows, None)
        self.add_scores(run, self.row_scores(run, values), row_weights(inputs, 1, values.rows))


class LastColumnSum(Sum, types=["last-column-sum"]):
    def row_scores(self, run: Run, values: Tensor) -> Tensor:
        scores = run.scratch("scores", values.rows, 1)
        last = values.col_slice(values.cols - 1, values.cols)
        run.kernels.copy_columns(values.rows, 1, scores, 1, last, last.stride)
        return scores
