"""What a layer's `export` works with: ONNX's operators, and the values that they take and give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError

Operand: TypeAlias = "Value | Array | np.generic | float | Sequence[Any]"


def _binary(kind: str, swapped: bool = False) -> Callable[[Value, Operand], Value]:
    return lambda x, y: getattr(x.op, kind)(*((y, x) if swapped else (x, y)))


@dataclass(eq=False)
class Value:
    """An array of which the shape is known. Arithmetic on it records the matching operator."""

    op: Operators
    shape: Shape
    dtype: np.dtype[Any]
    block: int
    fixed: bool = False  # the same for every input
    weight: str = ""  # its name, if it is one of the block's weights
    array: Array | None = None  # its numbers, if `export` gave them

    __add__, __radd__ = _binary("Add"), _binary("Add", swapped=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", swapped=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", swapped=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", swapped=True)
    __pow__, __rpow__ = _binary("Pow"), _binary("Pow", swapped=True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", swapped=True)
    __lt__, __le__ = _binary("Less"), _binary("LessOrEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterOrEqual")
    __array_priority__ = 1000  # so that `array * value` comes here too

    def __neg__(self) -> Value:
        return self.op.Neg(self)

    def __abs__(self) -> Value:
        return self.op.Abs(self)

    @property
    def ndim(self) -> int:
        """The number of axes, including the batch."""
        return len(self.shape)

    @property
    def T(self) -> Value:
        """Records a Transpose that reverses the axes."""
        return self.op.Transpose(self)

    def transpose(self, *order: int | Sequence[int]) -> Value:
        """Records a Transpose. It takes the axes as NumPy's method does."""
        return self.op.Transpose(self, perm=np.hstack(order) if order else None)

    def reshape(self, *shape: int | np.integer | Sequence[int] | Array) -> Value:
        """Records a Reshape. It takes the sizes as NumPy's method does."""
        return self.op.Reshape(self, np.hstack(shape))

    if not TYPE_CHECKING:  # or a type checker would let NumPy take a Value

        def __array__(self, *_, **__):
            raise StudioError(
                "Its export method needs the numbers of an input or a weight, but only their "
                "shapes are known there. Compute with the operators of op, not with NumPy."
            )

        __float__ = __array__

    def __repr__(self) -> str:
        return f"Value({self.shape})"


class Operators:
    """The `op` of `export`: a method for each operator of ONNX's opset 20.

    Inputs are positional, and attributes are keywords. The recorder makes each method when it is
    asked for; they are declared here so that a type checker knows a misspelt one.
    """

    if TYPE_CHECKING:

        def Constant(self, **value: Any) -> Array: ...
        def Split(self, *inputs: Operand | None, **attributes: Any) -> tuple[Value, ...]: ...
        def _operator(self, *inputs: Operand | None, **attributes: Any) -> Value: ...

        Abs = Acos = Acosh = Add = AffineGrid = And = ArgMax = ArgMin = Asin = Asinh = _operator
        Atan = Atanh = AveragePool = BatchNormalization = Bernoulli = BitShift = _operator
        BitwiseAnd = BitwiseNot = BitwiseOr = BitwiseXor = BlackmanWindow = Cast = _operator
        CastLike = Ceil = Celu = CenterCropPad = Clip = Col2Im = Compress = Concat = _operator
        ConcatFromSequence = ConstantOfShape = Conv = ConvInteger = ConvTranspose = Cos = _operator
        Cosh = CumSum = DeformConv = DepthToSpace = DequantizeLinear = Det = DFT = Div = _operator
        Dropout = DynamicQuantizeLinear = Einsum = Elu = Equal = Erf = Exp = Expand = _operator
        EyeLike = Flatten = Floor = Gather = GatherElements = GatherND = Gelu = Gemm = _operator
        GlobalAveragePool = GlobalLpPool = GlobalMaxPool = Greater = GreaterOrEqual = _operator
        GridSample = GroupNormalization = GRU = HammingWindow = HannWindow = Hardmax = _operator
        HardSigmoid = HardSwish = Identity = If = ImageDecoder = InstanceNormalization = _operator
        IsInf = IsNaN = LayerNormalization = LeakyRelu = Less = LessOrEqual = Log = _operator
        LogSoftmax = Loop = LpNormalization = LpPool = LRN = LSTM = MatMul = _operator
        MatMulInteger = Max = MaxPool = MaxRoiPool = MaxUnpool = Mean = _operator
        MeanVarianceNormalization = MelWeightMatrix = Min = Mish = Mod = Mul = _operator
        Multinomial = Neg = NegativeLogLikelihoodLoss = NonMaxSuppression = NonZero = _operator
        Not = OneHot = Optional = OptionalGetElement = OptionalHasElement = Or = Pad = _operator
        Pow = PRelu = QLinearConv = QLinearMatMul = QuantizeLinear = RandomNormal = _operator
        RandomNormalLike = RandomUniform = RandomUniformLike = Range = Reciprocal = _operator
        ReduceL1 = ReduceL2 = ReduceLogSum = ReduceLogSumExp = ReduceMax = ReduceMean = _operator
        ReduceMin = ReduceProd = ReduceSum = ReduceSumSquare = RegexFullMatch = Relu = _operator
        Reshape = Resize = ReverseSequence = RNN = RoiAlign = Round = Scan = _operator
        ScatterElements = ScatterND = Selu = SequenceAt = SequenceConstruct = _operator
        SequenceEmpty = SequenceErase = SequenceInsert = SequenceLength = SequenceMap = _operator
        Shape = Shrink = Sigmoid = Sign = Sin = Sinh = Size = Slice = Softmax = _operator
        SoftmaxCrossEntropyLoss = Softplus = Softsign = SpaceToDepth = SplitToSequence = _operator
        Sqrt = Squeeze = STFT = StringConcat = StringNormalizer = StringSplit = Sub = _operator
        Sum = Tan = Tanh = TfIdfVectorizer = ThresholdedRelu = Tile = TopK = Transpose = _operator
        Trilu = Unique = Unsqueeze = Where = Xor = _operator
        PowerSpectrum = _operator  # the studio's own: see operators/spectrum.py
