"""The elementwise operators that the import, the recorder and the writers all spell alike."""

# The name in lower case is the function's in C, NumPy (but for erf) and PyTorch.
FUNCTIONS = (
    *("Acos", "Asin", "Atan", "Ceil", "Cos", "Cosh", "Erf"),
    *("Exp", "Floor", "Log", "Sin", "Sinh", "Sqrt", "Tan"),
)
# The sign is the same in C and in Python.
ARITHMETIC = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/"}
COMPARISONS = {
    "Equal": "==",
    "Greater": ">",
    "Less": "<",
    "GreaterOrEqual": ">=",
    "LessOrEqual": "<=",
}
