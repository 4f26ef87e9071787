"""Sizes past which input is refused before anything is allocated."""

MAX_BLOCKS = 2_000
MAX_WEIGHTS = 250_000_000
MAX_ACTIVATIONS = 500_000_000  # every block's output for one sample, added up
MAX_MACS = 500_000_000_000  # for one sample
MAX_READS = 5_000_000_000  # the cells under every position of every window, for one sample
MAX_BATCH_ACTIVATIONS = 1_500_000_000  # the same three for one step of training
MAX_BATCH_MACS = 2_000_000_000_000
MAX_BATCH_READS = 20_000_000_000
MAX_INPUT_VALUES = 50_000_000
MAX_PIXELS = 150_000_000
MAX_MANIFEST_BYTES = 20_000_000
MAX_PROJECT_BYTES = 300_000_000  # the settings, and every run's architecture and curves
MAX_GROUP_DEPTH = 16
MAX_SEEN = 100_000_000  # samples that one network has ever been trained on
MAX_ARRAY_BYTES = 2_000_000_000  # one array that is held in memory
MAX_SET_BYTES = 200_000_000_000  # a set's array that stays on disk, or all of a zip, unpacked
MAX_TABLE_BYTES = 1_000_000_000  # unpacked
MAX_TABLE_ROWS = 50_000_000
MAX_SHEET_CELLS = 60_000_000  # from A1 to the last row and column in use
MAX_SOUND_VALUES = 1_500_000_000
MAX_SAMPLES = 5_000_000  # in one data set
MAX_CLASSES = 50_000
