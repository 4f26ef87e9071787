from support.plugins import environment, index

__all__ = ["environment", "index"]
