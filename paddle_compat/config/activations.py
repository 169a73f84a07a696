"""Activations. Each stands for the `active_type` of a layer's message."""

from paddle_compat.config import registry


@registry.register("activation")
class BaseActivation:
    """`support_hppl` says whether the legacy recurrent cells took this activation."""

    def __init__(self, name: str, support_hppl: bool = False) -> None:
        self.name = name
        self.support_hppl = support_hppl

    def __repr__(self) -> str:
        return self.name or "linear"


def _activation(title: str, name: str, formula: str, *aliases: str) -> type:
    def initialize(self: BaseActivation) -> None:
        BaseActivation.__init__(self, name, support_hppl=name in ("tanh", "sigmoid", "relu"))

    members = {"__init__": initialize, "__doc__": formula, "__module__": __name__}
    activation = type(f"{title}Activation", (BaseActivation,), members)
    return registry.register("activation", *aliases)(activation)


IdentityActivation = _activation("Identity", "", "x", "LinearActivation")
TanhActivation = _activation("Tanh", "tanh", "tanh(x)")
SigmoidActivation = _activation("Sigmoid", "sigmoid", "1 / (1 + exp(-x))")
SoftmaxActivation = _activation("Softmax", "softmax", "exp(x), scaled so that a row sums to 1")
SequenceSoftmaxActivation = _activation(
    "SequenceSoftmax", "sequence_softmax", "Softmax over the steps of a sequence of single values"
)
ReluActivation = _activation("Relu", "relu", "max(x, 0)")
BReluActivation = _activation("BRelu", "brelu", "x, clipped to [0, 24]")
SoftReluActivation = _activation("SoftRelu", "softrelu", "log(1 + exp(x))")
STanhActivation = _activation("STanh", "stanh", "1.7159 * tanh(2 * x / 3)")
SoftSignActivation = _activation("SoftSign", "softsign", "x / (1 + abs(x))")
AbsActivation = _activation("Abs", "abs", "abs(x)")
SquareActivation = _activation("Square", "square", "x * x")
ExpActivation = _activation("Exp", "exponential", "exp(x)")
LogActivation = _activation("Log", "log", "log(x)")
SqrtActivation = _activation("Sqrt", "sqrt", "sqrt(x)")
ReciprocalActivation = _activation("Reciprocal", "reciprocal", "1 / x")
