"""Checks of what `forward` returns."""

import io

import numpy as np

from cnnstudio.core.arrays import shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.layer import defines
from cnnstudio.core.network import Network
from cnnstudio.formats.document import document_bytes, read_document
from cnnstudio.testing.case import (
    BATCH,
    Case,
    ContractError,
    alike,
    all_read_only,
    transposed,
)


def check_output(case: Case) -> None:
    y = case.layer.forward(case.packed(case.inputs), **all_read_only(case.weights))
    if not isinstance(y, np.ndarray) or y.dtype.kind not in "fiub":
        raise ContractError("Make forward return a NumPy array of real numbers.")
    if y.shape != (promised := (BATCH, *(case.step.shape or ()))):
        raise ContractError(
            f"forward returns {shape_text(y.shape)}, but output_shape promises "
            f"{shape_text(promised)} (batch first). Make the two agree."
        )
    if not np.isfinite(y).all():
        raise ContractError(
            "forward gives NaN or infinity. Guard divisions, roots and logarithms (inputs may be "
            "negative), or narrow the option's Range."
        )


def check_purity(case: Case) -> None:
    first = case.forward(case.inputs)
    case.forward(tuple(x + 1 for x in case.inputs))
    if not np.allclose(case.forward(case.inputs), first, 1e-6, 1e-6):
        raise ContractError(
            "forward gives different results for the same input. Keep no state, and draw random "
            "numbers only from the rng of training, or from a fixed seed."
        )
    kept = case.layer.forward(case.packed(case.inputs), **all_read_only(case.weights))
    case.forward(tuple(x + 1 for x in case.inputs))
    if not alike(kept, first):
        raise ContractError("forward overwrites its earlier result. Return a new array each time.")


def check_batch(case: Case) -> None:
    together = case.forward(case.inputs)
    for i in (0, BATCH - 1):
        if not alike(case.forward(tuple(x[i : i + 1] for x in case.inputs)), together[i : i + 1]):
            raise ContractError(
                "A sample gives another result alone than in a batch. Leave axis 0 out of sums, "
                "means and squeezes; batch statistics belong in training."
            )


def check_memory_order(case: Case) -> None:
    if not alike(case.forward(tuple(map(transposed, case.inputs))), case.forward(case.inputs)):
        raise ContractError(
            "forward depends on the order in memory, but inputs may be transposed views. Call "
            "np.ascontiguousarray first, or use reshape and sliding_window_view."
        )


def check_piecewise_linear(case: Case) -> None:
    if not case.layer.piecewise_linear:
        return
    if not defines(case.layer, "backward"):
        raise ContractError("piecewise_linear=True needs backward. Add it, or remove the claim.")
    rng = np.random.default_rng(1)
    moves = [(x.astype(float), rng.choice([-1.0, 1.0], x.shape)) for x in case.inputs]
    y = {
        h: case.forward(tuple(x + h * sign for x, sign in moves)).astype(float)
        for h in (-0.04, -0.02, 0, 0.02, 0.04)
    }
    wide, narrow = (y[h] + y[-h] - 2 * y[0] for h in (0.04, 0.02))
    # Twice the step bends a curve four times as much. A kink or rounding does not do that.
    curved = (abs(wide) > 1e-5 * abs(y[0]).max()) & (abs(wide - 4 * narrow) < 0.05 * abs(wide))
    if curved.mean() > 0.1:
        raise ContractError("forward is curved between its kinks. Remove piecewise_linear=True.")


def check_saving(case: Case) -> None:
    layer = case.layer
    if not layer.id:
        raise ContractError('The layer cannot be saved. Add id="yourname.something" to its class.')
    network = Network(case.inputs[0].shape[1:], [layer])
    if layer.many:
        network = network.with_block(1, inputs=(INPUT,) * len(case.inputs))
    if network.steps[1].specs == case.step.specs:
        network = network.with_weights(1, **case.weights)
    loaded = read_document(io.BytesIO(document_bytes(network)), "test", {layer.id: type(layer)})
    before, after = network.blocks[0], loaded.blocks[0]
    if (after.layer, after.weights) != (before.layer, before.weights) or (
        network.output_shape and not alike(loaded(case.inputs[0]), network(case.inputs[0]))
    ):
        raise ContractError(
            "The layer changes when it is saved and loaded. Keep all settings in annotated "
            "options, and do not alter them in __post_init__."
        )
