"""Pooling types, for `pooling_layer` (over a sequence) and `img_pool_layer` (over a window)."""

from paddle_compat.config.registry import register


@register("pooling")
class BasePoolingType:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@register("pooling")
class MaxPooling(BasePoolingType):
    """The largest value; with `output_max_index`, its position in the sequence."""

    def __init__(self, output_max_index: bool | None = None) -> None:
        super().__init__("max")
        self.output_max_index = output_max_index


@register("pooling")
class MaxWithMaskPooling(BasePoolingType):
    """The largest value of an image window. The output `mask` has its place within the channel."""

    def __init__(self) -> None:
        super().__init__("max-pool-with-mask")


@register("pooling")
class AvgPooling(BasePoolingType):
    """The mean."""

    STRATEGY_AVG = "average"
    STRATEGY_SUM = "sum"
    STRATEGY_SQROOTN = "squarerootn"

    def __init__(self, strategy: str = STRATEGY_AVG) -> None:
        super().__init__("average")
        self.strategy = strategy


@register("pooling")
class SumPooling(AvgPooling):
    """The sum over a sequence."""

    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SUM)


@register("pooling")
class SquareRootNPooling(AvgPooling):
    """The sum over a sequence, divided by the square root of its length."""

    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SQROOTN)


@register("pooling")
class CudnnMaxPooling(BasePoolingType):
    """The largest value of an image window, on any device."""

    def __init__(self) -> None:
        super().__init__("cudnn-max-pool")


@register("pooling")
class CudnnAvgPooling(BasePoolingType):
    """The mean of an image window, on any device."""

    def __init__(self) -> None:
        super().__init__("cudnn-avg-pool")


@register("pooling")
class CudnnAvgInclPadPooling(BasePoolingType):
    """The mean of an image window, with its padding counted as zeros."""

    def __init__(self) -> None:
        super().__init__("cudnn-avg-incl-pad-pool")
