"""Reading a sum as the close-up writes it."""

import re

import numpy as np


def worked_out(line):
    """Both sides of a sum as it is written."""
    left, right = line.replace("−", "-").replace("×", "*").replace("·", "*").rsplit(" = ", 1)
    left = re.sub(r"(?<=\d),(?=\d{3})", "", left).replace("√", "sqrt")
    return eval(left, {"sqrt": np.sqrt}), float(right)
