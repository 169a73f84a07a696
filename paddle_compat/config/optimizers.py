"""`settings`, and the optimizers, regularizers and model averaging that it takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.config.calls import define
from paddle_compat.config.registry import register
from paddle_compat.config.statements import Settings, set_default
from paddle_compat.config.values import as_list, positive


@register("optimizer")
class Optimizer:
    """Anything that `settings` takes: it gives options, and may set parameter defaults."""

    is_support_sparse = True

    def to_setting_kwargs(self) -> dict[str, Any]:
        return {}

    def extra_settings(self) -> None:
        """Set defaults for the parameters that are made from here on."""


@register("optimizer")
class BaseSGDOptimizer(Optimizer):
    """An update rule."""


@register("optimizer")
class MomentumOptimizer(BaseSGDOptimizer):
    """Gradient descent, with momentum if one is given."""

    def __init__(self, momentum: float | None = None, sparse: bool = False) -> None:
        self.momentum = momentum
        self.sparse = sparse

    def to_setting_kwargs(self) -> dict[str, Any]:
        return {"learning_method": "sparse_momentum" if self.sparse else "momentum"}

    def extra_settings(self) -> None:
        set_default("momentum", self.momentum)


@register("optimizer")
class AdamaxOptimizer(BaseSGDOptimizer):
    """Adam with the infinity norm."""

    is_support_sparse = False

    def __init__(self, beta1: float = 0.9, beta2: float = 0.999) -> None:
        self.beta1 = beta1
        self.beta2 = beta2

    def to_setting_kwargs(self) -> dict[str, Any]:
        return {"learning_method": "adamax", "adam_beta1": self.beta1, "adam_beta2": self.beta2}


@register("optimizer")
class AdamOptimizer(BaseSGDOptimizer):
    """Steps scaled by running means of the gradient and of its square."""

    is_support_sparse = False

    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8) -> None:
        self.beta1 = beta1
        self.beta2 = beta2
        self.epsilon = epsilon

    def to_setting_kwargs(self) -> dict[str, Any]:
        rates = {"adam_beta1": self.beta1, "adam_beta2": self.beta2}
        return {"learning_method": "adam", **rates, "adam_epsilon": self.epsilon}


@register("optimizer")
class AdaGradOptimizer(BaseSGDOptimizer):
    """Steps scaled by the sum of all squared gradients."""

    def to_setting_kwargs(self) -> dict[str, Any]:
        return {"learning_method": "adagrad"}


class _DecayingOptimizer(BaseSGDOptimizer):
    """A rule whose running means keep a share `rho` of their old value at each step."""

    _method: str

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        self.rho = rho
        self.epsilon = epsilon

    def to_setting_kwargs(self) -> dict[str, Any]:
        return {"learning_method": self._method, "ada_rou": self.rho, "ada_epsilon": self.epsilon}


@register("optimizer")
class DecayedAdaGradOptimizer(_DecayingOptimizer):
    """Steps scaled by a running mean of the squared gradient."""

    _method = "decayed_adagrad"


@register("optimizer")
class AdaDeltaOptimizer(_DecayingOptimizer):
    """Steps scaled by the ratio of past steps to past gradients."""

    _method = "adadelta"


@register("optimizer")
class RMSPropOptimizer(_DecayingOptimizer):
    """Steps scaled by a running variance of the gradient."""

    _method = "rmsprop"


@register("optimizer")
class BaseRegularization(Optimizer):
    """A penalty on all parameters."""


@register("optimizer")
class L2Regularization(BaseRegularization):
    """Weight decay, for the parameters that have no `l2_rate` of their own."""

    def __init__(self, rate: float) -> None:
        self.decay_rate = rate

    def extra_settings(self) -> None:
        set_default("decay_rate", self.decay_rate)


@register("optimizer")
class ModelAverage(Optimizer):
    """Test and save the mean of the parameters over a share `average_window` of the batches."""

    def __init__(
        self,
        average_window: float,
        max_average_window: int | None = None,
        do_average_in_cpu: bool = False,
    ) -> None:
        self.average_window = average_window
        self.max_average_window = max_average_window
        self.do_average_in_cpu = do_average_in_cpu

    def to_setting_kwargs(self) -> dict[str, Any]:
        return {
            "average_window": self.average_window,
            "max_average_window": self.max_average_window,
            "do_average_in_cpu": self.do_average_in_cpu,
        }


@define("declaration")
def settings(
    batch_size: int,
    learning_rate: float = 1e-3,
    learning_rate_decay_a: float = 0.0,
    learning_rate_decay_b: float = 0.0,
    learning_rate_schedule: str = "poly",
    learning_rate_args: str = "",
    learning_method: BaseSGDOptimizer | None = None,
    regularization: BaseRegularization | Sequence[BaseRegularization] | None = None,
    is_async: bool = False,
    model_average: ModelAverage | None = None,
    gradient_clipping_threshold: float | None = None,
    *,
    average_window: float = 0,
    max_average_window: int | None = None,
    do_average_in_cpu: bool = False,
) -> None:
    """Choose the batch size and the optimizer.

    Momentum, regularization and clipping reach only the layers that are made after this call.
    The last three arguments are release 0.9's way to give a `ModelAverage`.
    """
    if model_average is None and average_window:
        model_average = ModelAverage(average_window, max_average_window, do_average_in_cpu)
    parts = [
        *_parts("learning_method", learning_method or MomentumOptimizer(), BaseSGDOptimizer),
        *_parts("regularization", regularization, BaseRegularization),
        *_parts("model_average", model_average, Optimizer),
    ]
    Settings(
        algorithm="async_sgd" if is_async else "sgd",
        batch_size=positive(batch_size, "settings: batch_size"),
        learning_rate=learning_rate,
        learning_rate_decay_a=learning_rate_decay_a,
        learning_rate_decay_b=learning_rate_decay_b,
        learning_rate_schedule=learning_rate_schedule,
        learning_rate_args=learning_rate_args,
        gradient_clipping_threshold=gradient_clipping_threshold,
    )
    for part in parts:
        Settings(**part.to_setting_kwargs())
        part.extra_settings()
    if gradient_clipping_threshold is not None:
        set_default("gradient_clipping_threshold", gradient_clipping_threshold)


def _parts(argument: str, given: object, expected: type[Optimizer]) -> list[Optimizer]:
    parts = [] if given is None else as_list(given)
    for part in parts:
        if not isinstance(part, expected):
            raise TypeError(
                f"settings: {argument} must be an instance of {expected.__name__}, not {part!r}"
            )
    return parts
