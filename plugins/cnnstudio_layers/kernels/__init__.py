"""The fast paths. Each gives what its layer's plain method gives, and is tested against it."""
