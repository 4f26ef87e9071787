"""Files and samples turned into arrays."""
