from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import correlate, maximum_filter

from cnnstudio import Network, StudioError, load
from cnnstudio.core.home import home
from cnnstudio.formats import document
from cnnstudio.project.group_palette import delete_group, inserted, offers, save_group
from cnnstudio_layers import Add, Conv, Dense, Flatten, ReLU, Tanh

TEMPLATES = ["Residual", "Depthwise-separable", "Inception", "Causal TCN"]


def offer(name):
    return next(each for each in offers() if each.name == name)


def saved_names():
    return [each.name for each in offers() if each.is_saved]


def noise(shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def by_hand(network):
    """A function that applies a block's kernels to maps with SciPy, keeping their size."""

    def conv(name, maps):
        kernels = network.block(name).weights["kernel"]
        if kernels.shape[1] < len(maps):
            pairs = zip(maps, kernels, strict=True)
            return np.array([correlate(each, k[0], mode="constant") for each, k in pairs])
        return np.array(
            [
                sum(correlate(m, k, mode="constant") for m, k in zip(maps, each, strict=True))
                for each in kernels
            ]
        )

    return conv


def relu(x):
    return np.maximum(x, 0)


@pytest.mark.parametrize("shape", [(6, 7, 8), (5, 20)])
def test_the_templates_compute_what_their_papers_say(shape):
    x = noise(shape)
    formulas = {
        "Residual": lambda conv: relu(x + conv("Conv 2", relu(conv("Conv", x)))),
        "Depthwise-separable": lambda conv: relu(conv("Conv 2", relu(conv("Conv", x)))),
        "Inception": lambda conv: relu(
            np.concatenate(
                [
                    conv("Conv", x),
                    conv("Conv 3", relu(conv("Conv 2", x))),
                    conv("Conv 5", relu(conv("Conv 4", x))),
                    conv("Conv 6", [maximum_filter(each, 3) for each in x]),
                ]
            )
        ),
    }
    for name, formula in formulas.items():
        network = inserted(Network(shape), 0, offer(name))
        assert network.output_shape == shape
        assert_allclose(network(x)[0], formula(by_hand(network)), atol=1e-3, err_msg=name)


def test_the_tcn_sees_28_samples_back_and_none_ahead():
    network = inserted(Network((8, 80)), 0, offer("Causal TCN"))
    x = noise((8, 80))
    changed = x.copy()
    changed[:, 30] += 50
    differs = np.abs(network(changed) - network(x))[0].max(0) > 1e-3
    assert_array_equal(np.flatnonzero(differs), np.arange(30, 30 + 29))


def test_a_template_becomes_one_group_with_weights_of_its_own():
    network = lenet = load("lenet")
    for _ in range(2):
        network = inserted(network, 3, offer("Residual"))
    network.check()
    assert [(g.path, len(g.ids)) for g in network.groups] == [
        (("Residual 2",), 7),
        (("Residual",), 7),
    ]
    first, second = (network.block(group.ids[0]).weights["kernel"] for group in network.groups)
    assert first.shape == (6, 6, 3, 3) and not np.array_equal(first, second)
    assert network.block("Conv 2").weights == lenet.block("Conv 2").weights
    assert inserted(network, 5, offer("Inception")).groups[1].path == ("Residual 2", "Inception")


@pytest.mark.parametrize(
    ("name", "layers", "message"),
    [
        *((name, [Flatten()], "would get a flat list") for name in TEMPLATES),
        ("Causal TCN", [], "needs a signal"),
        ("Residual", [Dense()], "Mend the fault"),
    ],
)
def test_a_template_refuses_a_place_that_makes_no_sense(name, layers, message):
    with pytest.raises(StudioError, match=message):
        inserted(Network((2, 6, 6), layers), len(layers), offer(name))


@pytest.fixture
def mine():
    network = Network((2, 8), [Tanh(), Conv(filters=2, padding="same"), ReLU(), Add(), Tanh()])
    network = network.wire("Add", "ReLU", "Tanh").with_weights("Conv", bias=[1, 2])
    network = network.group([1, 5], "all").group([2, 4], "mine").group([2, 3], "inner")
    return replace(network, trained_on=load("spikes").trained_on)


def test_a_saved_group_comes_back_with_its_weights_arcs_and_inner_groups(mine):
    saved = save_group(mine, ("all", "mine"))
    assert offers()[len(TEMPLATES) :] == [saved] and saved.is_saved
    network = inserted(Network((2, 8), [Tanh(), Tanh()]), 1, saved)
    assert_array_equal(network(noise((2, 8))), mine(noise((2, 8))))
    assert [group.path for group in network.groups] == [("mine",), ("mine", "inner")]
    assert_array_equal(network.trained_on.samples, mine.trained_on.samples)
    delete_group(saved)
    assert [each.name for each in offers()] == TEMPLATES
    with pytest.raises(StudioError, match="mine cannot be read"):
        inserted(network, 0, saved)


def test_on_other_channels_a_saved_group_keeps_the_weights_that_fit(mine):
    network = inserted(Network((3, 8)), 0, save_group(mine, ("all", "mine", "inner")))
    kernel = network.block("Conv").weights["kernel"]
    assert kernel.shape == (2, 3, 3)
    assert_array_equal(kernel[:, :2], mine.block("Conv").weights["kernel"])


def test_any_name_is_kept_and_none_replaces_another(mine):
    for name in ("a/../b", "A/../B", "a/../b", "residual", "层", "x" * 500, "x" * 501, "one\ntwo"):
        save_group(mine.rename_group(("all",), name), (name,))
    expected = ["a/../b", "A/../B 2", "a/../b 3", "one two", "residual 2", "x" * 60]
    assert saved_names() == [*expected, "x" * 60 + " 2", "层"]
    assert {file.parent for file in home().rglob("*.cnn")} == {home() / "groups"}


def test_a_damaged_file_hides_no_other_and_can_be_deleted(mine, monkeypatch):
    saved = save_group(mine, ("all",))
    saved.file.with_name("broken.cnn").write_bytes(saved.file.read_bytes()[:200])
    with monkeypatch.context() as patch:
        patch.delattr(document, "read_array")  # listing reads no weights
        assert saved_names() == ["all", "broken"]
    with pytest.raises(StudioError, match="cut short"):
        inserted(mine, 0, offer("broken"))
    delete_group(offer("broken"))
    assert saved_names() == ["all"]


def test_what_cannot_be_saved_or_deleted_is_refused(mine):
    with pytest.raises(StudioError, match="Add reads Tanh, which is outside"):
        save_group(mine.group("Add", "sum"), ("all", "mine", "sum"))
    with pytest.raises(StudioError, match="comes with a plugin"):
        delete_group(offer("Residual"))
    home().mkdir(parents=True, exist_ok=True)
    (home() / "groups").write_text("in the way")
    with pytest.raises(StudioError, match="all cannot be saved"):
        save_group(mine, ("all",))
    assert saved_names() == []
