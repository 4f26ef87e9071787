"""Training runs and attribution, in the window."""
