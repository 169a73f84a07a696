"""The update rules. Beside its own arguments, each takes the keywords of `settings`."""

from __future__ import annotations

from typing import Any

from paddle_compat.api.configs import OptimizationConfig
from paddle_compat.api.optimizer import ParameterOptimizer
from paddle_compat.api.updater import ParameterUpdater
from paddle_compat.config import optimizers
from paddle_compat.config.builder import Builder, building, current
from paddle_compat.config.optimizers import L2Regularization, ModelAverage
from paddle_compat.training.updates import check_settings

__all__ = [
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "Adamax",
    "DecayedAdaGrad",
    "L2Regularization",
    "ModelAverage",
    "Momentum",
    "Optimizer",
    "RMSProp",
]


class Optimizer:
    """`learning_rate`, `regularization`, `model_average` and the rest are those of `settings`."""

    def __init__(self, **settings: Any) -> None:
        settings["batch_size"] = 1  # the reader decides it
        with building(Builder()) as builder:
            optimizers.settings(**settings)
        check_settings(builder.trainer.opt_config)
        self._config = OptimizationConfig.createFromProto(builder.trainer.opt_config)
        self._parameter_defaults = builder.defaults
        # Programs that drive a machine themselves rely on later layers taking these defaults.
        current().optimizer_defaults = builder.defaults

    def enable_types(self) -> list[int]:
        """The parameter buffers that this rule needs, for `createFromConfigProto`."""
        return list(ParameterOptimizer.create(self._config).getParameterTypes())

    def create_local_updater(self) -> ParameterUpdater:
        return ParameterUpdater.createLocalUpdater(self._config)

    def create_remote_updater(
        self, pass_num: int = 1, use_sparse_updater: bool = False
    ) -> ParameterUpdater:
        """An updater that adds up the gradients of all MPI ranks."""
        return ParameterUpdater.createRemoteUpdater(self._config, pass_num, use_sparse_updater)

    def create_updater(
        self,
        is_local: bool = True,
        num_passes: int = 1,
        use_sparse_updater: bool = False,
        pserver_spec: str | None = None,
        use_etcd: bool = True,
    ) -> ParameterUpdater:
        if is_local:
            return self.create_local_updater()
        if pserver_spec is None:
            return self.create_remote_updater(num_passes, use_sparse_updater)
        return ParameterUpdater.createNewRemoteUpdater(self._config, pserver_spec, use_etcd)


class Momentum(Optimizer):
    def __init__(
        self, momentum: float | None = None, sparse: bool = False, **settings: Any
    ) -> None:
        super().__init__(learning_method=optimizers.MomentumOptimizer(momentum, sparse), **settings)


class Adam(Optimizer):
    def __init__(
        self, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8, **settings: Any
    ) -> None:
        method = optimizers.AdamOptimizer(beta1, beta2, epsilon)
        super().__init__(learning_method=method, **settings)


class Adamax(Optimizer):
    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, **settings: Any) -> None:
        super().__init__(learning_method=optimizers.AdamaxOptimizer(beta1, beta2), **settings)


class AdaGrad(Optimizer):
    def __init__(self, **settings: Any) -> None:
        super().__init__(learning_method=optimizers.AdaGradOptimizer(), **settings)


class DecayedAdaGrad(Optimizer):
    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6, **settings: Any) -> None:
        method = optimizers.DecayedAdaGradOptimizer(rho, epsilon)
        super().__init__(learning_method=method, **settings)


class AdaDelta(Optimizer):
    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6, **settings: Any) -> None:
        super().__init__(learning_method=optimizers.AdaDeltaOptimizer(rho, epsilon), **settings)


class RMSProp(Optimizer):
    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6, **settings: Any) -> None:
        super().__init__(learning_method=optimizers.RMSPropOptimizer(rho, epsilon), **settings)
