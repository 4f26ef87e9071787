"""Finding plugins and the layers that they offer."""
