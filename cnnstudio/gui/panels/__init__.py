"""The tabs under the chain."""
