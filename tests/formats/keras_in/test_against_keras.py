"""Models that Keras 3 builds, saves and runs on its PyTorch backend."""

import os

import numpy as np
import pytest

import cnnstudio

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore")]
ACTIVATIONS = [
    *("relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "hard_silu", "mish", "tanh"),
    *("sigmoid", "hard_sigmoid", "softplus", "softsign", "softmax", "log_softmax", None),
]


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    os.environ.update(KERAS_BACKEND="torch", KERAS_HOME=str(tmp_path_factory.mktemp("keras")))
    import keras

    return keras


def check(model, folder, suffixes=(".keras", ".h5"), scale=1.0, tolerance=1e-4):
    random = np.random.default_rng(0)
    for weight in model.weights:
        if "variance" in weight.name or "gamma" in weight.name:
            weight.assign(random.uniform(0.5, 1.5, weight.shape))
        elif len(weight.shape) == 1 or "alpha" in weight.name:
            weight.assign(random.normal(0, 0.2, weight.shape))
    x = scale * random.normal(size=(2, *model.input_shape[1:])).astype(np.float32)
    wanted = model(x, training=False).detach().float().numpy()
    for suffix in suffixes:
        model.save(path := folder / f"model{suffix}")
        network = cnnstudio.load(path)
        got = network(x).reshape(wanted.shape)
        np.testing.assert_allclose(got, wanted, atol=tolerance * abs(wanted).max(), rtol=0)
    return network


def random_model(keras, seed):
    random, layers = np.random.default_rng(seed), keras.layers

    def pick(*values):
        return values[random.integers(len(values))]

    rank, order = pick(1, 2, 2), pick("channels_last", "channels_last", "channels_first")
    axis = -1 if order == "channels_last" else 1

    def sized(name, *arguments, **options):
        return getattr(layers, name.format(rank))(*arguments, data_format=order, **options)

    def sizes(*values):
        return tuple(pick(*values) for _ in range(rank))

    def window():
        step = pick({"strides": pick(1, 2)}, {"dilation_rate": pick(1, 2)})
        return step | {
            "kernel_size": sizes(1, 2, 3),
            "padding": pick("same", "valid"),
            "use_bias": pick(True, False),
            "activation": pick(*ACTIVATIONS),
        }

    def pairs():
        return sizes((0, 1), (1, 1), (2, 0))[0 if rank == 1 else slice(None)]

    def merge(x):
        other = sized("Conv{}D", x.shape[axis], 3, padding="same")(x)
        kinds = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum")
        return pick(layers.Concatenate(axis), *(getattr(layers, k)() for k in kinds))([x, other])

    def spatial(name, amount):
        is_plain = rank == 1 and name != "ZeroPadding{}D"
        return getattr(layers, name.format(1))(amount) if is_plain else sized(name, amount)

    steps = [
        lambda x: sized("Conv{}D", pick(3, 6), **window())(x),
        lambda x: sized("DepthwiseConv{}D", depth_multiplier=pick(1, 2), **window())(x),
        lambda x: sized("SeparableConv{}D", 5, depth_multiplier=pick(1, 2), **window())(x),
        lambda x: sized("Conv{}DTranspose", 4, **window())(x),
        lambda x: sized("MaxPooling{}D", sizes(2, 3), pick(None, 1), pick("same", "valid"))(x),
        lambda x: sized("AveragePooling{}D", sizes(2, 3), pick(None, 2))(x),
        lambda x: layers.BatchNormalization(axis, scale=pick(True, False))(x),
        lambda x: layers.LayerNormalization(pick(-1, axis), center=pick(True, False))(x),
        lambda x: layers.GroupNormalization(pick(1, -1), axis)(x),
        lambda x: spatial("ZeroPadding{}D", pairs())(x),
        lambda x: spatial("Cropping{}D", pairs())(x),
        lambda x: spatial("UpSampling{}D", 2)(x),
        lambda x: pick(layers.LeakyReLU(0.1), layers.ReLU(2.0, 0.1), layers.PReLU())(x),
        lambda x: pick(layers.Dropout(0.3), layers.GaussianNoise(1.0), layers.ELU(0.5))(x),
        merge,
    ]
    space = sizes(17, 20, 24)
    x = first = keras.Input((*space, pick(1, 3)) if axis == -1 else (pick(1, 3), *space))
    x = sized("Conv{}D", 6, 3)(x)
    for _ in range(5):
        x = pick(*steps)(x) if min(x.shape[2:-1] or x.shape[1:][::axis][1:]) > 5 else x
    x = sized(pick("Flatten", "GlobalAveragePooling{}D", "GlobalMaxPooling{}D"))(x)
    return keras.Model(first, layers.Dense(4)(x))


@pytest.mark.parametrize("seed", range(int(os.environ.get("KERAS_SEEDS", "30"))))
def test_random_models_match(keras, tmp_path, seed):
    keras.utils.set_random_seed(seed)
    check(random_model(keras, seed), tmp_path)


def test_inner_frozen_and_shared_layers_get_their_own_weights(keras, tmp_path):
    layers = keras.layers
    shared = layers.Conv2D(4, 3, padding="same")
    x = keras.Input((8, 8, 4))
    y = layers.BatchNormalization()(layers.Conv2D(4, 1, trainable=False)(x))
    inner = keras.Model(x, layers.Conv2D(4, 1)(y))
    stack = keras.Sequential([layers.Conv2D(4, 1), layers.BatchNormalization(), inner])
    x = keras.Input((8, 8, 4))
    y = shared(inner(inner(shared(x))))
    network = check(keras.Model(x, y), tmp_path)
    assert sum("They are now copies" in block.note for block in network.blocks) == 8
    check(keras.Sequential([keras.Input((8, 8, 4)), stack, layers.Flatten()]), tmp_path)


def test_preparation_and_augmentation_become_the_input_block(keras, tmp_path):
    layers = keras.layers
    augment = [layers.RandomFlip(), layers.RandomRotation(0.1), layers.RandomZoom(0.2)]
    model = keras.Sequential(
        [
            keras.Input((12, 12, 3)),
            keras.Sequential(augment),
            layers.Rescaling(1 / 127.5, -1),
            layers.Conv2D(4, 3, name="edges"),
            layers.Flatten(),
        ]
    )
    network = check(model, tmp_path, scale=100)
    assert network.blocks[0].name == "edges"
    assert (network.input.white, network.input.mean) == (255, 127.5)


def test_the_preparation_of_vgg_and_resnet_asks_for_pixels_up_to_255(keras, tmp_path):
    x = keras.Input((8, 8, 3))
    y = keras.layers.Conv2D(2, 3)(keras.applications.vgg16.preprocess_input(x))
    assert check(keras.Model(x, y), tmp_path, scale=100).input.white == 255


STEPS = {
    "arithmetic": lambda k, x: (2 - x) * k.ops.relu6(x + 3.0) / 6 + k.ops.square(x) - (-x),
    "arrays": lambda k, x: x * np.arange(6, dtype="float32"),
    "reductions": lambda k, x: k.ops.concatenate([k.ops.mean(x, (1, 2)), k.ops.max(x, (1, 2))], 1),
    "slices": lambda k, x: x[:, 1:-1, ::2][..., :3],
    "split": lambda k, x: k.ops.subtract(*k.ops.split(x, 2, axis=-1)),
    "layout": lambda k, x: k.ops.reshape(k.ops.transpose(x, (0, 3, 1, 2)), (-1, 6, 80)),
    "clip": lambda k, x: k.ops.clip(k.ops.pad(x, [(0, 0), (1, 2), (0, 1), (0, 0)]), -0.5, 0.5),
    "gate": lambda k, x: k.layers.Multiply()([x, k.layers.GlobalAveragePooling2D()(x)]),
    "object": lambda k, x: k.layers.Conv2D(2, 1, activation=k.layers.LeakyReLU(0.05))(x),
    "groups": lambda k, x: k.layers.Conv2D(4, 3, groups=2)(x),
    "causal": lambda k, x: k.layers.Conv1D(2, 3, padding="causal", dilation_rate=2)(
        k.layers.Reshape((-1, 6))(x)
    ),
    "permute": lambda k, x: k.layers.Dense(3)(k.layers.Permute((2, 3, 1))(x)),
    "bilinear": lambda k, x: k.layers.UpSampling2D((2, 3), interpolation="bilinear")(x),
    "resizing": lambda k, x: k.layers.Resizing(5, 13)(x),
    "centre": lambda k, x: k.layers.CenterCrop(5, 7)(x),
    "stamp": lambda k, x: k.layers.Conv2DTranspose(2, 3, 2, "same", output_padding=1)(x),
    "unit": lambda k, x: k.layers.UnitNormalization()(x),
    "given": lambda k, x: k.layers.Normalization(mean=[*range(6)], variance=[2.0] * 6)(x),
    "adapted": lambda k, x: k.layers.Normalization()(x),
}


@pytest.mark.parametrize("name", STEPS)
def test_operations_and_rarer_layers_match(keras, tmp_path, name):
    x = keras.Input((8, 10, 3))
    model = keras.Model(x, STEPS[name](keras, keras.layers.Conv2D(6, 1)(x)))
    if name == "adapted":
        model.layers[-1].adapt(np.random.default_rng(0).normal(2, 3, (4, 8, 10, 6)))
        model.layers[-1].finalize_state()
        model.save(path := tmp_path / "model.keras")
        ones = np.ones((1, 8, 10, 3), np.float32)
        got = cnnstudio.load(path)(ones)
        np.testing.assert_allclose(got, model(ones).detach(), atol=1e-5)
    else:
        check(model, tmp_path, [".keras"])


@pytest.mark.parametrize("policy", ["mixed_float16", "bfloat16"])
def test_a_policy_of_lower_precision_opens_as_float32(keras, tmp_path, policy):
    layers = [keras.layers.Flatten(dtype=policy), keras.layers.Dense(3, dtype=policy)]
    model = keras.Sequential([keras.Input((4, 4, 1)), *layers])
    check(model, tmp_path, [".keras"], tolerance=3e-2)


def test_an_application_opens_in_groups_named_after_its_layers(keras, tmp_path):
    model = keras.applications.MobileNetV2((32, 32, 3), 0.35, include_top=False, weights=None)
    network = check(model, tmp_path, [".keras"])
    block = next(block for block in network.blocks if block.name == "block_3_expand")
    assert "block_3" in block.group
