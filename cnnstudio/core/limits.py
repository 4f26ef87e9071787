"""Sizes past which input is refused before anything is allocated."""

MAX_BLOCKS = 2_000
MAX_WEIGHTS = 250_000_000
MAX_ACTIVATIONS = 500_000_000  # every block's output for one sample, added up
MAX_INPUT_VALUES = 50_000_000
MAX_PIXELS = 150_000_000
MAX_MANIFEST_BYTES = 20_000_000
