"""No figure is measured on what the weights were trained on."""

import time
import tracemalloc

import numpy as np
import pytest

from cnnstudio import Network, StudioError, load, read_dataset, save, starting_network, train
from cnnstudio.core.seen import Seen
from cnnstudio.data.sets import split
from cnnstudio.learn.events import Finished
from cnnstudio.learn.learner import Learner
from cnnstudio_layers import Dense, Flatten
from support.sets import activities, picture_folders, sound, spots, table, walk


def random_set(kind, rng, folder):
    """Each sample's values say which rows it is made of, and to which group those belong."""
    count = int(rng.integers(300, 600))
    labels = np.sort(rng.integers(0, 3, count)) if kind == "windows" else rng.integers(0, 3, count)
    rows = np.arange(count) if kind != "duplicates" else rng.integers(0, count // 2, count)
    groups = rng.integers(0, 25, count) if kind == "groups" else rows
    cells = np.column_stack([rows, groups, groups, labels if kind != "duplicates" else rows % 3])
    options = {"group": "who"} if kind == "groups" else {"ignore": "who"}
    if kind == "windows":
        options |= {"window": int(rng.integers(4, 20)), "hop": int(rng.integers(1, 6))}
    file = table(folder / "set.csv", cells, "a,b,who,label")
    layout = "steps" if kind == "windows" else "rows"
    return read_dataset(file, columns="a,b", layout=layout, **options)


@pytest.mark.parametrize("kind", ["plain", "duplicates", "groups", "windows"])
@pytest.mark.parametrize("seed", range(5))
def test_no_run_is_validated_on_what_any_run_before_it_trained_on(
    kind, seed, tmp_path, monkeypatch
):
    rng, trained, measured = np.random.default_rng(seed), set(), 0
    data, step = random_set(kind, rng, tmp_path), Learner.step

    def marks(batch):
        return set(batch.reshape(len(batch), 2, -1)[:, 1].ravel().tolist())

    def watched_step(learner, batch, *others):
        trained.update(marks(batch))
        return step(learner, batch, *others)

    monkeypatch.setattr(Learner, "step", watched_step)
    network = Network(data.shape, [Flatten(), Dense(units=3)]).with_input(deviation=500)
    for share in (0.3, *rng.choice([0.05, 0.2, 0.5], 3).tolist()):
        events = []
        options = {"validation": share, "seed": int(rng.integers(100)), "epochs": 1}
        save(train(network, data, on_event=events.append, **options).network, tmp_path / "m.cnn")
        network, end = load(tmp_path / "m.cnn"), events[-1]
        assert isinstance(end, Finished)
        if end.predictions:
            assert not marks(data.values[end.predictions.indices]) & trained
            measured += 1
    assert measured >= 3


def test_training_on_with_another_seed_keeps_the_same_samples_back():
    rng = np.random.default_rng(0)
    data = read_dataset((rng.normal(size=(300, 200)), rng.integers(0, 2, 300)))
    first = train(Network((200,), [Dense(units=2)]), data, epochs=60)
    second = train(first.network, data, epochs=5, seed=1)
    assert second.history[-1].accuracy > 0.95 and second.validation.accuracy < 0.75
    assert second.validation.samples == first.validation.samples == 30
    spent = train(second.network, data, epochs=1, validation=0).network
    last = train(spent, data, epochs=1)
    assert last.validation is None and "trained on before" in " ".join(last.notes)
    assert train(spent, data, epochs=1, reset=True).validation.samples == 30


def test_the_examples_are_validated_on_digits_that_they_have_not_seen():
    network, data = load("lenet"), read_dataset("digits")
    held = split(data, 0.2, 7, network.trained_on).validation
    assert sorted(held) == sorted(split(data, 0.1, 0).validation)


def test_test_samples_that_are_trained_on_are_left_out():
    (x, y), (other, _) = spots(40), spots(40, seed=1)
    network = starting_network(read_dataset((x, y)))
    mixed = np.concatenate([x[:10] / 255, other[10:] / 255])
    result = train(network, (x, y), test=(mixed, y), epochs=1, validation=0)
    assert result.test.samples == 30 and "10 of 40" in " ".join(result.notes)
    assert train(network, (x, y), test=(x, y), epochs=1, validation=0).test is None


def test_of_a_file_with_both_parts_the_test_part_is_scored(command):
    (x, y), (other, labels) = spots(40), spots(14, seed=1)
    np.savez("d.npz", x_train=x, y_train=y, x_test=other, y_test=labels)
    for test in ([], ["--test", "d.npz"]):
        assert command.status("train", "starter", "d.npz", *test, "-o", "m.cnn", "--epochs", 1) == 0
        assert command.out.splitlines()[-1].endswith("of 14)")


def test_run_scores_the_test_part_and_tells_what_was_trained_on(command, tmp_path):
    picture_folders(tmp_path / "set" / "train", *spots(40))
    picture_folders(tmp_path / "set" / "test", *spots(14, seed=1))
    command("train", "starter", "set", "-o", "m.cnn", "--epochs", 1)
    found = command("run", "m.cnn", "set")
    assert (len(found["inputs"]), found["trained_on"]) == (14, 0) and "test part" in command.err
    assert command("run", "m.cnn", "set", "--part", "train")["trained_on"] == 36
    assert command.status("run", "m.cnn", "set/train") == 0 and "trained on 36" in command.out


@pytest.mark.parametrize("heading", ["", "id", "patient_id", "Unnamed: 0", "index", "epoch (ms)"])
def test_a_column_that_tells_the_rows_apart_is_no_value(tmp_path, heading):
    rng = np.random.default_rng(0)
    numbers = np.arange(300) // (10 if "patient" in heading else 1)
    numbers = 1_700_000_000_000 + 20 * numbers if "epoch" in heading else numbers
    rows = [
        [numbers[i], *rng.normal(size=4).tolist(), "abc"[i // 100]] for i in rng.permutation(300)
    ]
    data = read_dataset(table(tmp_path / "a.csv", rows, f"{heading},p,q,r,s,label"))
    assert data.columns == ("p", "q", "r", "s")
    assert bool(data.offer) == ("patient" in heading)


def test_the_clock_of_recordings_is_no_channel(tmp_path):
    for number in range(12):
        clock = 1_700_000_000_000 + 60_000 * number + 20 * np.arange(50)
        values = np.random.default_rng(number).normal(size=(50, 2)).tolist()
        rows = [[t, *row] for t, row in zip(clock, values, strict=True)]
        table(tmp_path / "ab"[number // 6] / f"{number}.csv", rows, "epoch (ms),x,y")
    data = read_dataset(tmp_path)
    assert (data.channels, data.shape, data.rate) == (("x", "y"), (2, 50), pytest.approx(50))


def test_a_recording_is_cut_into_windows_and_split_in_time(command, tmp_path):
    rows = [[i, *row, name] for i, (row, name) in enumerate(activities("abc", 1000))]
    file = table(tmp_path / "a.csv", rows, "sequential_number,x,y,z,label")
    data = read_dataset(file, window=50, hop=10)
    assert (data.shape, data.counts) == ((3, 50), (96, 96, 96))
    parts = split(data, 0.25, 0)
    for label in range(3):
        trained, held = (
            data.spans[p[data.labels[p] == label]] for p in (parts.training, parts.validation)
        )
        assert len(held) == 24 and trained[:, 2].max() <= held[:, 1].min()
    found = command("train", "starter", file, "-o", "m.cnn", "--epochs", 30)["validation"]
    assert found["recall"] == {"a": 1, "b": 1, "c": 1} and found["baseline_accuracy"] == 1 / 3


def test_speakers_are_offered_as_groups_and_held_back_whole(command, tmp_path):
    for number in range(48):
        speaker = ["ann", "bo", "cy", "di"][number % 4]
        sound(tmp_path / "set" / f"{number // 16}_{speaker}_{number // 4 % 4}.wav", number)
    assert command("data", "set")["offered_groups"] == ["name:2"]
    command("train", "starter", "set", "-o", "m.cnn", "--epochs", 1)
    assert "--group name:2" in command.err
    for group in ("name:2", "2"):
        command("train", "starter", "set", "--group", group, "-o", "m.cnn", "--epochs", 1)
        assert "Held back whole" in command.err and "(12 samples)" in command.err
    found = command("run", "m.cnn", "set")
    assert found["trained_on"] == 36 and found["unseen"]["accuracy"] <= 1
    assert list(command("run", "m.cnn", "set", "--group", "2")["groups"]) == [
        "ann",
        "bo",
        "cy",
        "di",
    ]


def test_a_rare_class_is_not_ignored():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [1900, 100])
    data, test = ((rng.normal(size=(2000, 2)) + 0.9 * y[:, None], y) for _ in range(2))
    network = Network((2,), [Dense(units=2)])
    plain, weighted = (
        train(network, data, test=test, epochs=30, class_weights=choice).test
        for choice in (False, None)
    )
    assert plain.accuracy == pytest.approx(plain.baseline_accuracy, abs=0.01)
    assert plain.recall["1"] < 0.15 and weighted.recall["1"] > 0.4
    assert weighted.balanced_accuracy > plain.balanced_accuracy + 0.1
    with pytest.raises(StudioError, match="need classes"):
        train(Network((2,), [Dense(units=1)]), (data[0], data[0][:, 0]), class_weights=True)


def test_a_recording_is_known_again_when_it_is_trimmed_or_goes_on(tmp_path):
    def recorded(name, rows):
        for seed, label in enumerate("ab"):
            table(tmp_path / name / f"{label}.csv", walk(4000, seed=seed)[rows].tolist(), "x,y,z")
        return read_dataset(tmp_path / name, window=100, hop=100)

    data = recorded("first", slice(2000))
    network = train(starting_network(data), data, epochs=1, validation=0).network
    assert recorded("trimmed", slice(7, 2000)).among(network.trained_on).all()
    longer = recorded("longer", slice(50, 4000))
    assert longer.among(network.trained_on).tolist() == ([True] * 20 + [False] * 19) * 2


def test_a_group_that_was_trained_on_is_never_scored(tmp_path):
    def visit(seed, patients):
        rng = np.random.default_rng(seed)
        rows = [
            [f"P{p}", *rng.normal(size=4).tolist(), "ab"[p % 2]] for p in patients for _ in range(5)
        ]
        return table(tmp_path / f"{seed}.csv", rows, "patient,p,q,r,s,label")

    data = read_dataset(visit(0, range(10)), group="patient")
    first = train(starting_network(data), data, test=visit(1, range(13)), epochs=1, validation=0)
    assert first.test.samples == 15
    later = read_dataset(visit(2, range(12)), group="patient")
    assert train(first.network, later, epochs=1, validation=0.5).validation.samples == 10


def test_faint_signals_are_no_duplicates():
    x = 1e-7 * np.random.default_rng(0).random((50, 1, 8, 8))
    assert len(set(read_dataset((x, [0, 1] * 25)).fingerprints)) == 50


def test_groups_with_long_numbers_stay_apart(tmp_path):
    subjects = 20_240_001 + np.arange(12) // 3
    np.savez(tmp_path / "set.npz", x=np.eye(12), y=np.arange(12) % 2, subject=subjects)
    data = read_dataset(tmp_path / "set.npz", group="subject", shape="1x12")
    assert data.group_names == ("20240001", "20240002", "20240003", "20240004")


def test_overlaps_are_those_that_comparing_every_pair_finds():
    rng = np.random.default_rng(0)
    starts = rng.integers(0, 80, (2, 60))
    recordings = rng.choice([-(2**63), -5, 0, 7, 9, 2**63 - 1], (2, 60))
    seen, asked = np.stack([recordings, starts, starts + rng.integers(1, 9, (2, 60))], -1)
    expected = [any(r == q and a < d and c < b for q, c, d in seen) for r, a, b in asked]
    assert Seen(spans=seen).includes(np.arange(60), asked).tolist() == expected
    assert not Seen().includes(np.arange(60), asked).any()


def test_overlaps_among_many_recordings_are_found_at_once():
    spans = np.column_stack([np.arange(100_000) // 2, np.tile([[0, 8], [8, 16]], (50_000, 1))])
    began = time.process_time()
    found = Seen(spans=spans[::2]).includes(np.arange(100_000), spans)
    assert time.process_time() - began < 2
    assert found[::2].all() and not found[1::2].any()


def test_a_group_takes_no_room_at_each_step_of_a_long_recording(tmp_path):
    for index in range(4):
        (folder := tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        values = np.random.default_rng(index).random(250_000, np.float32)
        np.save(folder / f"a long recording with the number {index}.npy", values)
    tracemalloc.start()
    data = read_dataset(tmp_path, window=1000, hop=1000, group="file")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.bincount(data.groups).tolist() == [250] * 4 and data.counts == (500, 500)
    assert peak < 15 * data.values.recording.nbytes


def test_recordings_that_are_named_by_an_amount(tmp_path):
    for speed in (10, 25):
        np.save(tmp_path / f"{speed}.npy", np.sin(np.arange(64) * speed))
    data = read_dataset(tmp_path, window=32, hop=32, task="numbers")
    assert data.labels.tolist() == [10, 10, 25, 25] and data.sample_name(3) == "25 at step 32"
