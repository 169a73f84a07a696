"""The legacy update rules in plain float64 NumPy, a row at a time, to check the kernels against."""

from collections import defaultdict

import numpy as np


def scheduled_rate(opt, samples, passes):
    base, a, b = opt.learning_rate, opt.learning_rate_decay_a, opt.learning_rate_decay_b
    name = opt.learning_rate_schedule
    if name == "poly":
        return base * (1 + a * samples) ** -b
    if name == "pass_manual":
        pairs = [piece.split(":") for piece in opt.learning_rate_args.split(",")]
        return base * float(next((f for end, f in pairs if passes <= int(end)), pairs[-1][1]))
    assert name == "constant"
    return base


class ParameterModel:
    def __init__(self, opt, config, values):
        self.opt, self.config = opt, config
        self.method = opt.learning_method
        self.sparse = config.sparse_update
        self.x = np.array(values, float).reshape(config.dims[0], -1)
        self.buffers = defaultdict(lambda: np.zeros_like(self.x))
        self.samples = self.steps = self.passes = 0
        self.rate = opt.learning_rate
        self.all_rows = range(len(self.x))
        self.periodic = config.num_batches_regularization > 1
        regularized = config.decay_rate or config.decay_rate_l1
        self.shrinks = regularized and (config.decay_rate_l1 or self.sparse or self.periodic)
        self.seen_at = dict.fromkeys(self.all_rows, 0)
        self.shrink_time, self.shrunk_at = 0, dict.fromkeys(self.all_rows, 0)
        self.sum_time, self.summed_at = 0, dict.fromkeys(self.all_rows, 0)
        self.window = self.old_window = self.steps_before_pass = 0
        self.longest = opt.max_average_window
        self.shortest = min(10000, self.longest)
        self.alpha, self.tau = 1.0, -1.0

    def _descend(self, r, g, cell_rate):
        follows = self.method != "adagrad"
        rate = (self.rate if follows else self.opt.learning_rate) * self.config.learning_rate
        if self.method == "torch_momentum" and self.steps:
            rate *= 1 - self.config.momentum
        decay = 0 if self.shrinks else self.config.decay_rate
        velocity = self.buffers["velocity"]
        velocity[r] = self.config.momentum * velocity[r] - rate * cell_rate * (
            g + decay * self.x[r]
        )
        self.x[r] += velocity[r]
        self.buffers["cell_rate"][r] = cell_rate

    def _step_row(self, r, g):
        opt, t = self.opt, self.steps + 1
        first, second = self.buffers["first"], self.buffers["second"]
        rho, eps, b1, b2 = opt.ada_rou, opt.ada_epsilon, opt.adam_beta1, opt.adam_beta2
        scale = self.config.learning_rate
        if self.method == "adam":
            first[r] = b1 * first[r] + (1 - b1) * g
            second[r] = b2 * second[r] + (1 - b2) * g * g
            rate = self.rate * scale * (1 - b2**t) ** 0.5 / (1 - b1**t)
            self.x[r] -= rate * first[r] / (second[r] ** 0.5 + opt.adam_epsilon)
        elif self.method == "adamax":
            first[r] = b1 * first[r] + (1 - b1) * g
            second[r] = np.maximum(b2 * second[r], abs(g))
            self.x[r] -= opt.learning_rate * scale / (1 - b1**t) * first[r] / second[r]
        elif self.method == "adagrad":
            second[r] += g * g
            self._descend(r, g, (second[r] + eps) ** -0.5)
        elif self.method == "adadelta":
            second[r] = rho * second[r] + (1 - rho) * g * g
            cell_rate = ((first[r] + eps) / (second[r] + eps)) ** 0.5
            first[r] = rho * first[r] + (1 - rho) * (g * cell_rate) ** 2
            self._descend(r, g, cell_rate)
        elif self.method in ("rmsprop", "decayed_adagrad"):
            keep = rho ** (t - self.seen_at[r])
            second[r] = keep * second[r] + (1 - rho if self.seen_at[r] else 1) * g * g
            if self.method == "rmsprop":
                first[r] = keep * first[r] + (1 - rho) * g
            self._descend(r, g, (second[r] - first[r] ** 2 + eps) ** -0.5)
        elif self.method == "sparse_momentum" and self.sparse and self.config.momentum:
            if not self.seen_at[r]:
                second[r] = self.x[r]
            first[r] -= self.alpha * self.rate * scale * g
            second[r] += self.tau * self.alpha * self.rate * scale * g
            self.x[r] = (self.tau + 1 / self.alpha) * first[r] + second[r]
        else:
            self._descend(r, g, 1.0)
        self.seen_at[r] = t

    def _shrink(self, r, batches):
        fixed = self.method in ("adagrad", "adam", "adamax")
        rate = (self.opt.learning_rate if fixed else self.rate) * self.config.learning_rate
        if self.method in ("adagrad", "adadelta", "rmsprop", "decayed_adagrad"):
            rate = rate * self.buffers["cell_rate"][r]
        x, pull = self.x[r], rate * self.config.decay_rate_l1 * batches
        x = np.where(x > 0, np.where(x > pull, x - pull, 0), np.where(-x > pull, x + pull, 0))
        self.x[r] = x / (1 + rate * self.config.decay_rate * batches)

    def _pay_debts(self):
        period = self.config.num_batches_regularization
        for r in self.all_rows:
            if self.shrinks and self.periodic:
                since = max(self.shrunk_at[r], self.shrink_time - self.shrink_time % period)
                self._shrink(r, self.shrink_time - since)
            elif self.shrinks and self.sparse and self.shrink_time:
                self._shrink(r, self.shrink_time - self.shrunk_at[r])
            if self.sparse and self.sum_time > self.summed_at[r]:
                self.buffers["sum"][r] += (self.sum_time - self.summed_at[r]) * self.x[r]

    def _forget_debts(self):
        if not self.periodic:
            self.shrink_time = 0
        self.sum_time = 0
        self.shrunk_at = dict.fromkeys(self.all_rows, self.shrink_time)
        self.summed_at = dict.fromkeys(self.all_rows, 0)

    def step(self, samples, gradient, touched):
        self.samples += samples
        self.rate = scheduled_rate(self.opt, self.samples, self.passes)
        if self.config.momentum:
            self.tau += 1 / self.alpha
            self.alpha /= self.config.momentum
        limit = self.config.gradient_clipping_threshold or self.opt.gradient_clipping_threshold
        gradient = np.clip(gradient, -limit, limit) if limit else gradient
        for r in touched if self.sparse else self.all_rows:
            self._step_row(r, gradient.reshape(self.x.shape)[r].astype(float))
            if self.shrinks and not self.periodic:
                self._shrink(r, self.shrink_time + 1 - self.shrunk_at[r])
                self.shrunk_at[r] = self.shrink_time + 1
            self.buffers["sum"][r] += (self.sum_time + 1 - self.summed_at[r]) * self.x[r]
            self.summed_at[r] = self.sum_time + 1
        period = self.config.num_batches_regularization
        if self.shrinks and self.periodic and (self.shrink_time + 1) % period == 0:
            for r in self.all_rows:
                self._shrink(r, min(period, self.shrink_time + 1 - self.shrunk_at[r]))
        self._finish_batch()

    def _finish_batch(self):
        self.steps += 1
        self.window += 1
        wanted = min(self.longest, int(self.steps * self.opt.average_window))
        closes = self.opt.average_window > 0 and self.window >= max(self.shortest, wanted)
        if closes:
            self._pay_debts()
            self.buffers["old_sum"] = self.buffers.pop("sum")
            self.old_window, self.window = self.window, 0
        self.shrink_time += 1
        if closes:
            self._forget_debts()
        self.sum_time += 1
        if closes and not self.sparse:
            self.sum_time = 0

    def finish_pass(self):
        self._pay_debts()
        self.shrink_time = 0
        self._forget_debts()
        self.passes += 1
        if not self.opt.HasField("max_average_window"):
            self.longest = self.steps - self.steps_before_pass
            self.steps_before_pass = self.steps
        self.shortest = min(self.shortest, self.steps)

    def averaged(self):
        if self.opt.average_window <= 0:
            return self.x
        return (self.buffers["sum"] + self.buffers["old_sum"]) / (self.window + self.old_window)
