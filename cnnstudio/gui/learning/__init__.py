"""Data sets, training runs and attribution, in the window."""
