"""Looking inside a network: fields, arithmetic, statistics and ablation. NumPy only."""
