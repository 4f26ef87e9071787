"""Layers, networks and what they compute. NumPy only."""
