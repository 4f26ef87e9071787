import numpy as np
import pytest

from cnnstudio import load, read_dataset, train
from cnnstudio.data.sets import dataset_of, fitted, split
from cnnstudio.data.sets.pretrained import frozen_but_head


@pytest.fixture(scope="module")
def odd_or_even():
    digits = read_dataset("digits")
    return dataset_of(digits.values[:300], np.where(digits.labels[:300] % 2, "odd", "even"))


def test_only_a_new_head_learns(odd_or_even):
    lenet = load("lenet")
    result = train(lenet, odd_or_even, fine_tune=True, epochs=15)
    assert result.history[-1].validation_accuracy > 0.9
    assert result.network.class_names == ("even", "odd")
    for before, after in zip(lenet.blocks, result.network.blocks, strict=True):
        assert (before.weights == after.weights) == (before.name != "Dense 3")


def test_a_head_for_other_classes_keeps_nothing_of_the_old_one(odd_or_even):
    network, _ = fitted(load("lenet"), odd_or_even)
    assert not network.block("Dense 3").weights["bias"].any()


def test_frozen_blocks_that_were_trained_on_bytes_get_bytes(odd_or_even):
    lenet = load("lenet")
    on_bytes = lenet.with_weights("Conv", kernel=lenet.block("Conv").weights["kernel"] / 255)
    assert fitted(frozen_but_head(on_bytes), odd_or_even)[0].input.white == 255
    assert fitted(frozen_but_head(lenet), odd_or_even)[0].input.white == 1


def test_a_small_set_is_validated_on_every_class():
    labels = np.repeat(range(3), 8)
    for seed in range(10):
        assert sorted(labels[split(labels, 0.1, seed)[1]]) == [0, 1, 2]
