"""One block, large: how a cell gets its value, and all of the block's maps."""
