"""Everything about the selected block."""
