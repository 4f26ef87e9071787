"""Losses, optimisers, the training loop and attribution."""
