import io
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cnnstudio import Network, StudioError, load_plugins
from cnnstudio.core.chain import excerpt
from cnnstudio.core.groups import folded_at_first
from cnnstudio.core.limits import MAX_GROUP_DEPTH
from cnnstudio.core.wiring import with_join
from cnnstudio.formats.document import document_bytes, read_document
from cnnstudio_layers import Add, Concat, Conv, ReLU, Tanh
from support.networks import random_edit, random_network


def labelled(text):
    """One ReLU a word, in the groups that the word names: 'a/b', or '-' for none."""
    network = Network((2, 8), [ReLU()] * len(text.split()))
    paths = [
        () if word == "-" else tuple(word.replace("_", " ").split("/")) for word in text.split()
    ]
    blocks = [replace(b, group=path) for b, path in zip(network.blocks, paths, strict=True)]
    return replace(network, blocks=blocks)


def labels(network):
    return " ".join("/".join(b.group).replace(" ", "_") or "-" for b in network.blocks)


def copied(network, ids, gap):
    return network.insert(gap, *excerpt(network.blocks, ids))


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("- - - -", lambda n: n.group([3, 1]), "Group Group Group -"),
        ("Group - -", lambda n: n.group(3), "Group - Group_2"),
        ("a a - b b", lambda n: n.group([2, 3], " x "), "x/a x/a x b b"),
        ("a a b b -", lambda n: n.group([2, 3], "x"), "x/a x/a x/b x/b -"),
        ("a a a/b a/b a", lambda n: n.group([2, 3], "x"), "a a/x a/x/b a/x/b a"),
        ("a/b a b", lambda n: n.ungroup(("a",)), "b_2 - b"),
        ("a/b a b", lambda n: n.rename_group(("a",), "c"), "c/b c b"),
        ("a/b a b", lambda n: n.rename_group(("a", "b"), "b"), "a/b a b"),
        ("a/b a/c d", lambda n: n.insert(1, Tanh()), "a/b a a/c d"),
        ("a/b a/c d", lambda n: n.insert(2, Tanh()), "a/b a/c - d"),
        ("a a", lambda n: with_join(n, 0, 1, Add()), "a a a"),
        ("a a", lambda n: copied(n, {1, 2}, 2), "a a a_2 a_2"),
        ("a a", lambda n: copied(n, {1, 2}, 0), "a_2 a_2 a a"),
        ("a a", lambda n: copied(n, {2}, 2), "a a -"),
        ("a a/x b/x b", lambda n: copied(n, {2, 3}, 4), "a a/x b/x b x x_2"),
        ("a a b b", lambda n: n.move([1, 2], 3), "b b/a b/a b"),
        ("a a b b", lambda n: n.move(1, 3), "a b b b"),
        ("a a b b", lambda n: n.move(2, 2), "a a b b"),
        ("a a/x x", lambda n: n.move(2, 3), "a x x_2"),
        ("a - b", lambda n: n.remove(2), "a b"),
        ("x x -", lambda n: n.repeat([1, 2], 2), "x x x_2 x_2 x_3 x_3 -"),
        ("a a/x b", lambda n: n.repeat(2, 1), "a a/x a/x_2 b"),
        ("a a b", lambda n: n.repeat(2, 1), "a a a b"),
        ("a a b b", lambda n: n.repeat([2, 3], 1), "a a b b b b"),
        ("a - a/b a_2", lambda n: n, "a - a_3/b a_2"),
    ],
)
def test_an_edit_leaves_these_groups(before, edit, after):
    assert labels(edit(labelled(before))) == after


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.group([]), "at least one block"),
        (lambda n: n.group([0, 1]), "input is not a layer"),
        (lambda n: n.group(3, "a"), "already named 'a'"),
        (lambda n: n.rename_group(("a",), "b"), "already named 'b'"),
        (lambda n: n.rename_group(("a",), " "), "needs a name"),
        (lambda n: n.ungroup(("a", "z")), "no group 'a / z'"),
        (lambda n: n.ungroup(()), "no group"),
        (lambda n: n.repeat(1, 0), "whole number from 1"),
        (lambda n: n.repeat(1, 1.5), "whole number from 1"),
        (lambda n: n.repeat(1, 10**9), "past the limit"),
        (lambda n: n.with_block(1, group=("a",) * MAX_GROUP_DEPTH).group(1), "past the limit"),
    ],
)
def test_what_cannot_be_done_is_refused(edit, message):
    with pytest.raises(StudioError, match=message):
        edit(labelled("a b -"))


def test_each_copy_of_a_repeat_has_its_own_skip_and_weights():
    network = Network((2, 8), [Tanh(), Conv(filters=2, padding="same"), Add()]).wire(3, 2, 1)
    network = network.with_weights(2, bias=[1, 2]).with_block(2, frozen=True).repeat([2, 3], 2)
    x = np.random.default_rng(0).normal(size=(1, 2, 8)).astype(np.float32)
    expected, convs = np.tanh(x), network.blocks[1::2]
    for conv in convs:
        expected = expected + conv.layer.forward(expected, **conv.weights)
    np.testing.assert_allclose(network(x), expected, atol=1e-5)
    assert len({conv.weights["kernel"].tobytes() for conv in convs}) == 3
    assert [conv.frozen for conv in convs] == [True, False, False]
    assert_array_equal(convs[1].weights["bias"], 0)


def test_a_repeat_still_reads_what_lies_further_back():
    network = Network((2, 8), [Tanh(), ReLU(), Concat()]).wire(3, 2, 0)
    assert network.repeat(3, 2).output_shape == (8, 8)


def members(network):
    """Each group's places, found from the labels alone."""
    found = {}
    for place, block in enumerate(network.blocks):
        for depth in range(len(block.group)):
            found.setdefault(block.group[: depth + 1], []).append(place)
    return found


def id_sets(network, among):
    sets = ({network.blocks[i].id for i in places} & among for places in members(network).values())
    return sorted(sorted(ids) for ids in sets if ids)


@pytest.mark.parametrize("seed", range(12))
def test_groups_stay_whole_under_random_edits(seed):
    rng, deepest = np.random.default_rng(seed), 0
    network = random_network(rng)
    for _ in range(80):
        network = network if network.blocks else network.insert(0, ReLU())
        before, ids = network, network.ids[1:]
        start, gap = int(rng.integers(len(ids))), int(rng.integers(len(ids) + 1))
        chosen = {*ids[start : start + rng.integers(1, 5)]}
        chosen |= {int(rng.choice(ids))} if rng.random() < 0.2 else set()
        untouched = set(ids)
        match rng.integers(8) if len(ids) < 30 else 7:
            case 0 | 1:
                network, untouched = network.group(chosen), set()
                assert len(network.groups) == len(before.groups) + 1
                assert all(each in id_sets(network, {*ids}) for each in id_sets(before, {*ids}))
                assert any(chosen <= {*group.ids} for group in network.groups)
            case 2 if network.groups:
                group = network.groups[rng.integers(len(network.groups))]
                network, untouched = network.ungroup(group.path), {*ids} - {*group.ids}
                assert len(network.groups) == len(before.groups) - 1
            case 3:
                network = copied(network, chosen, gap)
                whole = sum({*group.ids} <= chosen for group in before.groups)
                assert len(network.groups) == len(before.groups) + whole
            case 4:
                network, untouched = network.move(chosen, gap), untouched - chosen
                assert len(network.groups) == len(before.groups)
            case 5:
                network = network.repeat(chosen, 1)
            case 6:
                network, untouched = random_edit(rng, network), set()
            case _:
                network, untouched = network.remove(*chosen), untouched - chosen
        # No group of the other blocks was split in two, or merged with another.
        assert id_sets(network, untouched) == id_sets(before, untouched)
        found = members(network)
        assert all(places == list(range(places[0], places[-1] + 1)) for places in found.values())
        assert [group.path for group in network.groups] == list(found)
        deepest = max([deepest, *map(len, found)])
    again = read_document(io.BytesIO(document_bytes(network)), "copy", load_plugins())
    assert labels(again) == labels(network) and deepest > 1


def test_a_large_network_opens_as_a_few_columns():
    stages = " ".join(f"{stage}/{unit} " * 3 for stage in "abcd" for unit in "xy")
    assert folded_at_first(labelled("a a b b")) == ()
    assert set(folded_at_first(network := labelled(stages))) == set(members(network))
    wrapped = labelled(" ".join(f"all/{word}" for word in stages.split()))
    assert set(folded_at_first(wrapped)) == set(members(wrapped)) - {("all",)}


@pytest.mark.parametrize("edit", ["insert", "repeat", "move"])
def test_a_residual_group_skips_only_itself_whatever_comes_to_stand_before_it(edit):
    network = with_join(Network((2, 8), [Conv(filters=2, kernel=1)]), 0, 1, Add())
    network = network.group(network.ids[1:])
    network = network.repeat(network.ids[1:], 2)
    first = network.groups[0].ids
    network = {
        "insert": lambda: network.insert(2, *excerpt(network.blocks, {*first})),
        "repeat": lambda: network.repeat(first, 1),
        "move": lambda: network.move(first, 4),
    }[edit]()
    for group in network.groups:
        conv, join = (network.steps[i] for i in group.ids)
        assert {*join.sources} == {group.ids[0], *conv.sources}
