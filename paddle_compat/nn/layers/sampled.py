"""Layers over many classes that score only a few of them for each sample."""

from __future__ import annotations

import math

import numpy as np

from paddle_compat.constants import PASS_TEST
from paddle_compat.devices.tensor import INT, Tensor
from paddle_compat.nn.activations import ACTIVATIONS
from paddle_compat.nn.labels import row_weights
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.kinds import Final, Noise
from paddle_compat.nn.products import add_to_rows, add_to_weight_rows
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Ids, Signal, SparseRows, owners_of_rows


class Entries:
    """The classes that are scored, sample by sample."""

    def __init__(self, run: Run, starts: np.ndarray, classes: np.ndarray) -> None:
        self.rows, self.count = len(starts) - 1, len(classes)
        self.starts, self.classes, self.owners = (
            Ids(run.upload(host), host) for host in (starts, classes, owners_of_rows(starts))
        )

    def add_by_sample(self, run: Run, out: Tensor, values: Tensor) -> None:
        run.kernels.sum_segments(self.rows, 1, out, self.starts.tensor, None, values)


class ClassScorer(Layer):
    """Its first inputs each have a matrix with a row for every class, and there may be a bias."""

    input_count = (2, None)
    standard_bias = False

    def fetch_weights(self, inputs: int, classes: int) -> None:
        sizes = enumerate(self.input_sizes[:inputs])
        self._matrices = [self.weight(index, classes, size) for index, size in sizes]
        name = self.config.bias_parameter_name
        self._biases = self.parameter(name, classes, 1) if name else None

    def score(self, run: Run, inputs: list[Signal], entries: Entries) -> Tensor:
        """One row for each entry."""
        scores, part = run.zeros(entries.count, 1), run.scratch("scores", entries.count, 1)
        classes, owners = entries.classes.tensor, entries.owners.tensor
        if self._biases is not None:
            run.kernels.gather_rows(entries.count, 1, scores, self._biases.value, classes)
        for signal, matrix in zip(inputs, self._matrices, strict=False):
            values = signal.dense(matrix.value.cols, entries.rows)
            run.kernels.dot_picked_rows(
                entries.count, values.cols, part, values, owners, matrix.value, classes
            )
            run.kernels.add_scaled(1, entries.count, scores, part, 1.0)
        return scores

    def pass_back(self, run: Run, inputs: list[Signal], entries: Entries, slopes: Tensor) -> None:
        classes = entries.classes
        if self._biases is not None and self._biases.grad is not None:
            add_to_rows(run, self._biases.grad, classes.host, slopes)
        for signal, matrix in zip(inputs, self._matrices, strict=False):
            add_to_weight_rows(
                run, matrix, classes.host, signal.dense(), entries.owners.host, slopes
            )
            if (target := run.grad(signal)) is not None:
                picked = (matrix.value, classes.tensor, slopes)
                run.kernels.sum_picked_rows(
                    *target.shape, target, entries.starts.tensor, None, *picked
                )


class HierarchicalSigmoid(ClassScorer, types=["hsigmoid"]):
    """The classes are the leaves of a binary tree, and each inner node has a logistic unit."""

    is_cost = True
    regularised = False

    def set_up(self) -> None:
        self._classes: int = self.config.num_classes
        if self._classes < 2:
            raise ValueError(f"it has {self._classes} classes, expected 2 or more")
        self.fetch_weights(len(self.input_names) - 1, self._classes - 1)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        # Nodes count from 1 at the root, and those of node n are 2n and 2n + 1.
        leaves = inputs[-1].checked_ids(self._classes).host.astype(np.int64) + self._classes
        children = leaves[:, None] >> np.arange((self._classes - 1).bit_length())
        on_path = children > 1
        children = children[on_path]
        entries = Entries(run, np.append(0, on_path.sum(axis=1).cumsum()), children // 2 - 1)
        costs, slopes = run.empty(entries.count, 1), run.empty(entries.count, 1)
        sides = run.upload((children % 2).astype(np.float32))
        scores = self.score(run, inputs, entries)
        run.kernels.branch_costs(1, entries.count, costs, slopes, scores, sides)
        # The legacy pads a short path to the tree's depth with a score of 0, and counts its loss.
        cost = run.upload((~on_path).sum(axis=1) * math.log(2))
        entries.add_by_sample(run, cost, costs)
        output = Signal(cost, inputs[0].sequences)
        output.saved = (entries, slopes)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        self.pass_back(run, inputs, *output.saved)


class NoiseContrast(ClassScorer, types=["nce"]):
    """After the inputs that have weights come the labels, and perhaps a weight for each row."""

    is_cost = True
    standard_activation = False
    regularised = False

    def set_up(self) -> None:
        config = self.config
        self._label = sum(bool(each.input_parameter_name) for each in config.inputs)
        if not self._label or len(config.inputs) - self._label not in (1, 2):
            raise ValueError("expected inputs with weights, a label, and at most one more input")
        self._classes, self._draws = config.num_classes, config.num_neg_samples
        if min(self._classes, self._draws) < 1:
            raise ValueError("num_classes and num_neg_samples must be at least 1")
        self.fetch_weights(self._label, self._classes)
        self._chances = np.array(config.neg_sampling_dist or np.ones(self._classes) / self._classes)
        self._bounds = self._chances.cumsum()
        is_valid = (self._chances >= 0).all() and 0 < self._bounds[-1] < math.inf
        if len(self._chances) != self._classes or not is_valid:
            raise ValueError(f"its noise needs a probability for each of {self._classes} classes")
        self._bounds /= self._bounds[-1]
        self._noise = Noise(self.name)

    def _labels(self, label: Signal) -> tuple[np.ndarray, np.ndarray]:
        """The start positions and the classes; a sparse row may hold any number."""
        if label.sparse is None:
            return np.arange(label.rows + 1), label.checked_ids(self._classes).host
        label.require_width(label.sparse.width, self._classes)
        return label.sparse.starts.host, label.sparse.columns.host

    def _draw(self, run: Run, label: Signal) -> tuple[Entries, np.ndarray]:
        """Each sample's labels and then its noise, and which entries are the labels."""
        starts, labels = self._labels(label)
        uniform = self._noise.uniform(run, label.rows, self._draws).ravel()
        is_label = np.zeros(len(labels) + len(uniform), bool)
        is_label[np.arange(len(labels)) + owners_of_rows(starts) * self._draws] = True
        classes = np.empty(len(is_label), np.int32)
        classes[is_label], classes[~is_label] = labels, self._bounds.searchsorted(uniform, "right")
        return Entries(run, starts + np.arange(len(starts)) * self._draws, classes), is_label

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        entries, is_label = self._draw(run, inputs[self._label])
        outs = Signal(self.score(run, inputs, entries))
        outs.needs_grad = run.training
        ACTIVATIONS[self.config.active_type].forward(run, outs)
        costs, slopes = run.empty(entries.count, 1), run.empty(entries.count, 1)
        noise = run.upload(self._draws * self._chances[entries.classes.host])
        weights = row_weights(inputs, self._label + 1, entries.rows)
        given = (noise, run.upload(is_label), weights, entries.owners.tensor)
        run.kernels.contrast_costs(1, entries.count, costs, slopes, outs.value, *given)
        output = Signal(run.zeros(entries.rows, 1), inputs[0].sequences)
        entries.add_by_sample(run, output.dense(), costs)
        output.saved = (entries, outs, slopes)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        entries, outs, slopes = output.saved
        ACTIVATIONS[self.config.active_type].backward(run, outs, slopes)
        self.pass_back(run, inputs, entries, slopes)


class SelectedColumns(ClassScorer, types=["selective_fc"]):
    """The columns that the last input's sparse rows name, packed into a dense row.

    In generation the output stays sparse, so that `maxid` gives the real columns.
    """

    def set_up(self) -> None:
        self.fetch_weights(len(self.input_names) - 1, self.size)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        selection = inputs[-1]
        if selection.sparse is None:
            raise ValueError(f"input {selection.name!r} must be a sparse slot of chosen columns")
        selection.require_width(selection.sparse.width, self.size)
        starts, columns = selection.sparse[:2]
        entries = Entries(run, starts.host, columns.host)
        scores = self.score(run, inputs, entries)
        if run.pass_type == PASS_TEST and self.config.selective_fc_pass_generation:
            # As in the legacy, a softmax would span the whole batch.
            self.activation.forward(run, Signal(scores.reshape(1, entries.count)))
            return Signal(SparseRows(starts, columns, scores, self.size), inputs[0].sequences)
        counts = np.diff(starts.host)
        if entries.rows and not 0 < counts.min() == counts.max():
            raise ValueError(
                f"the rows of {selection.name!r} choose {counts.min()} to {counts.max()} columns, "
                "but all must choose the same number, and at least 1"
            )
        output = Signal(
            scores.reshape(entries.rows, int(counts.max(initial=1))), inputs[0].sequences
        )
        output.saved = entries
        return output

    def finish_forward(self, run: Run, output: Signal) -> None:
        if output.sparse is None:
            super().finish_forward(run, output)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        self.pass_back(run, inputs, output.saved, output_grad(output))


class AllColumns(Layer, types=["selective_fc"], when=lambda config: not config.has_selected_colums):
    """A fully connected layer whose matrices are stored transposed."""

    input_count = (1, None)

    def set_up(self) -> None:
        sizes = enumerate(self.input_sizes)
        self._matrices = [self.weight(index, self.size, size) for index, size in sizes]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        out = run.zeros(inputs[0].rows, self.size)
        for signal, (matrix, _, _) in zip(inputs, self._matrices, strict=True):
            run.gemm(signal.dense(matrix.cols, out.rows), matrix, out, False, True, 1.0, 1.0)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        for signal, matrix in zip(inputs, self._matrices, strict=True):
            if matrix.grad is not None:
                run.gemm(grad, signal.dense(), matrix.grad, True, False, 1.0, 1.0)
            if (target := run.grad(signal)) is not None:
                run.gemm(grad, matrix.value, target, False, False, 1.0, 1.0)


class SamplingId(Final, types=["sampling_id"]):
    """Draws one column from each row of probabilities."""

    def set_up(self) -> None:
        self._noise = Noise(self.name)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        chances = inputs[0].dense(self.input_sizes[0])
        # Rounded to float32, a number just below 1 would become 1.
        uniform = np.floor(self._noise.uniform(run, chances.rows, 1) * 2**24) / 2**24
        ids = run.empty(chances.rows, 1, INT)
        run.kernels.draw_columns(ids.rows, 1, ids, chances, chances.cols, run.upload(uniform))
        return Signal(Ids(ids, limit=chances.cols), inputs[0].sequences)
