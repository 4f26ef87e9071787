from cnnstudio import Array, Layer, hookimpl


class Softsign(Layer, id="example.softsign", category="Activation"):
    """Squash each value into the range from −1 to 1, more gently than tanh."""

    def forward(self, x: Array) -> Array:
        return x / (1 + abs(x))


@hookimpl
def cnnstudio_layers() -> list[type[Layer]]:
    return [Softsign]
