"""Looking inside a network: fields, arithmetic, statistics and probes. NumPy only."""
