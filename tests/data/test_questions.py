"""What is plain is read without a question, what is not is asked, and no option is passed over."""

import shlex
import unicodedata

import numpy as np
import pytest

from cnnstudio import Network, Project, StudioError, read_dataset, save
from cnnstudio.data.reading import Reading, Unclear, as_flags
from cnnstudio.data.sets import Reader
from cnnstudio_layers import Dense, Flatten
from support.sets import activities, picture, picture_folders, spots, table

RNG = np.random.default_rng
LABELS = np.arange(90) % 3


def asked(source, **options):
    with pytest.raises(Unclear) as caught:
        read_dataset(source, **options)
    return [as_flags(choice) for question in caught.value.questions for choice in question.choices]


def noise(width, count=90):
    return RNG(0).normal(size=(count, width)).tolist()


def labels_of(data):
    return [data.label_text(i) for i in range(len(data))]


EXTRAS = {
    "": lambda rng, y: rng.permutation(len(y)),
    "id": lambda rng, y: rng.permutation(len(y)) * 7 + 1000,
    "row": lambda rng, y: np.arange(len(y)),
    "k": lambda rng, y: np.arange(len(y)) + 5,
    "w": lambda rng, y: rng.permutation(len(y)),
    "created": lambda rng, y: 1_700_000_000 + np.cumsum(rng.integers(1, 99, len(y))),
    "when": lambda rng, y: [f"2024-03-{i % 28 + 1:02} 10:00:{i % 60:02}" for i in range(len(y))],
    "subject": lambda rng, y: rng.integers(1, 9, len(y)),
    "code": lambda rng, y: 10 * y + 3,
    "note": lambda rng, y: [f"n{i}" for i in range(len(y))],
}


@pytest.mark.parametrize("seed", range(60))
def test_a_table_is_read_right_or_asked_about_and_every_answer_is_obeyed(seed, tmp_path):
    rng = RNG(seed)
    count, width = int(rng.integers(40, 200)), int(rng.integers(3, 12))
    y, label = rng.integers(0, 3, count), str(rng.choice(["label", "Class", "activity", "kind"]))
    truth = np.array(["cat", "dog", "fox"] if seed % 2 else ["0", "1", "2"])[y]
    values = {f"{'pqrs'[i % 4]}{'abc'[i // 4]}": rng.normal(size=count) for i in range(width)}
    extras = {name: EXTRAS[name](rng, y) for name in rng.choice(list(EXTRAS), seed % 4, False)}
    parts = [extras, values, {label: truth}]
    columns = {k: v for i in rng.permutation(3) for k, v in parts[i].items()}
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    reader, given = Reader(table(tmp_path / "a.csv", rows, ",".join(columns))), Reading()

    while questions := reader.propose(given).questions:
        assert extras or label == "kind", "a clean file needs no question"
        ways = [Reading.from_options(dict(choice)) for choice in questions[0].choices]
        right = next(w for w in ways if w.label == (label,) or w.ignore or w.layout == "rows")
        given = given.answered(right.given)
    data = reader.read(given)
    assert data.columns == tuple(values) and labels_of(data) == truth.tolist()
    assert reader.read(data.reading).reading == data.reading

    dropped, kept = next(iter(values)), [name for name in extras if name in ("id", "k", "subject")]
    changed = reader.read(given.answered({"ignore": (dropped,), "label": (label,)}))
    assert changed.columns == data.columns[1:]
    if kept and kept[0] not in (given.ignore or ()):
        assert kept[0] in reader.read(given.answered({"keep": (kept[0],)})).columns


@pytest.mark.parametrize(
    "option",
    [
        "label=nowhere",
        "ignore=nowhere",
        "group=nowhere",
        "columns=nowhere",
        "shape=7x9",
        "window=500",
        "hop=0",
        "part=test",
        "encoding=klingon",
        "time=nowhere",
        "keep=nowhere",
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(command, tmp_path, option):
    x, y = spots(12, 8)
    np.savez("a.npz", x=x, y=y)
    table(tmp_path / "a.csv", np.column_stack([x.reshape(12, -1), y]))
    save(Network((1, 8, 8), [Flatten(), Dense(units=2)]), "m.cnn")
    for source in ("a.npz", "a.csv", picture_folders(tmp_path / "set", x, y), "digits"):
        for start in (["data"], ["run", "m.cnn"], ["train", "m.cnn", "-o", "n.cnn"]):
            assert command.status(*start, source, f"--{option}") == 2, (start, source)
            assert command.err.splitlines()[-1].startswith("cnnstudio: ")


def test_a_question_exits_2_with_options_that_settle_it(command, tmp_path):
    rng = RNG(0)
    rows = np.column_stack([rng.integers(1, 6, 90), *rng.integers(20, 900, (2, 90))]).tolist()
    rows = [[*row, 1000.5 * row[1]] for row in rows]
    file = table(tmp_path / "homes.csv", rows, "bedrooms,area,age,price")
    for start in (["data"], ["train", "starter", "-o", "m.cnn"]):
        assert command.status(*start, file) == 2 and "--label price" in command.err
    for way in asked(file):
        assert command.status("data", file, *shlex.split(way)) in (0, 2)
    found = command("data", file, "--label", "price")
    assert [found[key] for key in ("samples", "shape", "classes", "task")] == [
        90,
        [1, 3],
        [],
        "numbers",
    ]


def test_the_activity_is_the_label_and_y_an_axis(tmp_path):
    rows = [["abc"[y], *row] for y, row in zip(LABELS, noise(3), strict=True)]
    data = read_dataset(table(tmp_path / "a.csv", rows, "activity,x,y,z"))
    assert (data.classes, data.columns) == (("a", "b", "c"), ("x", "y", "z"))


def test_one_hot_columns_are_classes(tmp_path):
    rows = [[*row, *np.eye(3, dtype=int)[y]] for y, row in zip(LABELS, noise(4), strict=True)]
    data = read_dataset(table(tmp_path / "a.csv", rows, "f0,f1,f2,f3,cat,dog,fox"))
    assert (data.classes, data.shape) == (("cat", "dog", "fox"), (1, 4))


def test_ages_are_asked_about(tmp_path):
    rows = [[*row, i % 90 + 1] for i, row in enumerate(noise(4, 900))]
    file = table(tmp_path / "a.csv", RNG(0).permutation(np.array(rows, object)), "a,b,c,d,target")
    assert asked(file) == ["--task classes", "--task numbers"]
    assert read_dataset(file, task="numbers").task == "numbers"


@pytest.mark.parametrize(
    "options", [{}, {"label": "last", "ignore": "257-266"}, {"label": "257-266", "ignore": "267"}]
)
def test_no_copy_of_the_label_stays_among_the_values(tmp_path, options):
    y = np.arange(200) % 10
    rows = np.column_stack([RNG(0).integers(0, 2, (200, 256)), np.eye(10, dtype=int)[y], y])
    data = read_dataset(table(tmp_path / "semeion.data", rows, delimiter=" "), **options)
    assert np.prod(data.shape) == 256 and data.labels.tolist() == y.tolist()


def test_rows_with_a_time_and_a_lasting_label_are_steps(tmp_path):
    rows = [[i / 50, *row, name] for i, (row, name) in enumerate(activities(["sit", "walk"]))]
    data = read_dataset(table(tmp_path / "a.csv", rows, "time,ax,ay,az,label"))
    assert (data.shape, data.rate) == ((3, 100), pytest.approx(50))
    assert read_dataset(tmp_path / "a.csv", layout="rows").shape == (1, 3)


def test_an_index_beside_samples_and_labels_is_in_neither(tmp_path):
    index = RNG(0).permutation(120)[:90]
    table(
        tmp_path / "X_train.csv",
        [[i, *r] for i, r in zip(index, noise(4), strict=True)],
        ",a,b,c,d",
    )
    table(tmp_path / "y_train.csv", np.column_stack([index, LABELS]), ",target")
    data = read_dataset(tmp_path / "X_train.csv")
    assert data.shape == (1, 4) and data.labels.tolist() == LABELS.tolist()


def test_pixels_in_one_cell(tmp_path):
    x, y = spots(30, 48)
    usage = ["Training", "Training", "PublicTest"] * 10
    rows = [[k, " ".join(map(str, p.ravel())), u] for p, k, u in zip(x, y, usage, strict=True)]
    data = read_dataset(table(tmp_path / "fer2013.csv", rows, "emotion,pixels,Usage"))
    assert data.classes == ("0", "1") and np.array_equal(data.values[:, 0], x)


def test_shuffled_ids_before_pixels(tmp_path):
    x, y = spots(30, 28)
    rows = np.column_stack([RNG(0).permutation(30), y, x.reshape(30, -1)])
    header = ",".join(["id", "label", *(f"pixel{i}" for i in range(784))])
    assert np.array_equal(read_dataset(table(tmp_path / "a.csv", rows, header)).values[:, 0], x)


def test_a_split_deep_in_a_project(tmp_path):
    for part in ("train", "test"):
        picture_folders(tmp_path / "data" / part, spots(8)[0], ["cat", "dog"] * 4)
    picture(tmp_path / "plots" / "loss.png", np.zeros((5, 5)))
    data = read_dataset(tmp_path)
    assert (data.classes, len(data), data.has_test_part) == (("cat", "dog"), 8, True)


def test_storage_folders_are_no_classes(tmp_path):
    rows = [
        [f"L{i // 2}", f"ISIC_{i:04}", ["nv", "mel", "bcc"][i % 3], 30 + i % 7] for i in range(200)
    ]
    table(tmp_path / "metadata.csv", rows, "lesion_id,image_id,dx,age")
    for i in range(100, 120):
        picture(tmp_path / f"part_{i // 110 + 1}" / f"ISIC_{i:04}.jpg", np.full((8, 8), i))
    for options in ({}, {"label": "dx"}):
        data = read_dataset(tmp_path, **options)
        assert labels_of(data) == [row[2] for row in rows[100:120]]
    assert len(read_dataset(tmp_path, group="lesion_id").group_names) == 10


def test_a_comma_that_may_be_a_decimal_point_is_asked_about(tmp_path):
    file = table(tmp_path / "a.csv", [[i % 2, f"{i % 13:02}"] for i in range(30)])
    assert "--delimiter comma" in asked(file)
    assert read_dataset(file, delimiter="comma", label=1).classes == ("0", "1")


def test_run_leaves_no_file_out_silently(command, tmp_path):
    names = ["credits.png", "license_plate_1.jpg", "notes_page.jpg", "readme.png"]
    for name in names:
        picture(tmp_path / "in" / name, np.eye(28) * 255)
    (tmp_path / "in" / "broken.png").write_bytes(b"no picture")
    (tmp_path / "in" / "list.pdf").write_bytes(b"%PDF-1.4")
    assert command("run", "lenet", "in")["inputs"] == names
    assert "Skipped broken.png" in command.err and "Skipped list.pdf" in command.err


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["кошка", "собака", "лиса"]),
        ("gbk", ["正常", "故障", "磨损"]),
        ("cp1250", ["kočka", "příšera", "liška"]),
        ("cp1252", ["café", "thé", "crème"]),
        ("cp1252", ["m/s²", "°C", "µV"]),
        ("shift_jis", ["ねこ", "いぬ", "きつね"]),
        ("utf-16", ["猫", "狗", "狐"]),
        ("utf-8-sig", ["猫", "狗", "狐"]),
    ],
)
def test_class_names_in_any_encoding(tmp_path, encoding, names):
    rows = [[*row, names[y]] for y, row in zip(LABELS, noise(3), strict=True)]
    file = table(tmp_path / "a.csv", rows, "a,b,c,label", encoding=encoding)
    data = read_dataset(file)
    assert set(data.classes) == set(names)
    assert file.read_bytes().decode(data.reading.encoding) == file.read_bytes().decode(encoding)


def test_too_little_text_is_asked_for_its_encoding(tmp_path):
    rows = [[*row, "猫狗狐"[y]] for y, row in zip(LABELS, noise(3), strict=True)]
    file = table(tmp_path / "a.csv", rows, "a,b,c,label", encoding="gbk")
    assert "--encoding gb18030" in asked(file)
    assert set(read_dataset(file, encoding="gbk").classes) == set("猫狗狐")
    with pytest.raises(StudioError, match="not utf-8"):
        read_dataset(file, encoding="utf-8")


def test_an_accent_is_the_same_however_it_is_stored(command, tmp_path):
    mac = unicodedata.normalize("NFD", "café")
    picture_folders(tmp_path / "set", spots(4, 8)[0], [mac, mac, "tea", "tea"])
    for names in (["café", "tea"], [mac, "tea"]):
        save(Network((1, 8, 8), [Flatten(), Dense(units=2)], classes=names), "m.cnn")
        assert "accuracy" in command("run", "m.cnn", "set")
    for number in range(4):
        picture(tmp_path / "listed" / f"{mac}{number}.png", np.eye(8) * number)
    table(tmp_path / "listed" / "labels.csv", [[f"café{i}.png", "ab"[i % 2]] for i in range(4)])
    assert labels_of(read_dataset(tmp_path / "listed")) == list("abab")


def test_earlier_data_counts_only_for_data_that_is_like_it(command, tmp_path):
    rows = [[*row, "abc"[y], y + 0.5 * row[0]] for y, row in zip(LABELS, noise(3), strict=True)]
    for name in ("a.csv", "later.csv"):
        table(tmp_path / name, rows, "x,y,z,kind,cost")
    command("train", "starter", "a.csv", "--label", "cost", "-o", "m.cnn", "--epochs", 1)
    assert "mean_squared_error" in command("run", "m.cnn", "later.csv")

    project = Project.open("spikes")
    project.open_data("spikes")  # its arrays are named x and y
    with pytest.raises(Unclear):
        project.open_data("a.csv")
    assert project.open_data("a.csv", label="cost").data.task == "numbers"


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("sample_code", lambda i: 1_000_025 + i * 7919 % 80 * 1013),
        ("recorded_at", lambda i: 1.7e9 + i * 7919 % 1000 + 0.25),
        ("day", lambda i: 20240101 + i * 7 % 28),
        ("minute,second", lambda i: f"{i // 60},{i * 7 % 60}"),
        ("grade", lambda i: i % 3 / 2),
        ("is_cat", lambda i: int(i % 3 == 0)),
    ],
)
def test_ids_times_and_copies_are_never_values_unasked(tmp_path, heading, cell):
    rows = [[cell(i), *row, ["cat", "dog", "fox"][i % 3]] for i, row in enumerate(noise(4))]
    proposal = Reader(table(tmp_path / "a.csv", rows, f"{heading},p,q,r,s,label")).propose()
    assert proposal.questions or proposal.reading.columns == ("p", "q", "r", "s")


def test_what_only_tells_recordings_apart_is_no_channel(tmp_path):
    for n in range(12):
        rows = [[n // 3, n % 2, *row] for row in noise(2, 30)]
        table(tmp_path / "ab"[n % 2] / f"{n}.csv", rows, "subject,code,x,y")
    data = read_dataset(tmp_path)
    assert data.channels == ("x", "y") and data.offer.choices == ({"group": "subject"},)
    assert len(read_dataset(tmp_path, group="subject").group_names) == 4


def test_a_trait_is_not_taken_for_the_label(tmp_path):
    rows = [[i % 2, "mf"[i % 3 > 0], *row] for i, row in enumerate(noise(2))]
    assert "--label Survived" in asked(table(tmp_path / "a.csv", rows, "Survived,Sex,Age,Fare"))


def test_wavelengths_as_headings(tmp_path):
    rows = [["abc"[y], *row] for y, row in zip(LABELS, noise(4), strict=True)]
    data = read_dataset(table(tmp_path / "a.csv", rows, "class,400,405,410,415"))
    assert (len(data), data.columns) == (90, ("400", "405", "410", "415"))


def test_a_missing_label_is_no_class(tmp_path):
    rows = [[*row, ["cat", "dog", "NA"][y]] for y, row in zip(LABELS, noise(4), strict=True)]
    with pytest.raises(StudioError, match=r"row 4: the label is missing \(NA\)"):
        read_dataset(table(tmp_path / "a.csv", rows, "a,b,c,d,label"))


def test_one_hot_columns_of_true_and_false(tmp_path):
    rows = [[*row, *np.eye(3, dtype=bool)[y]] for y, row in zip(LABELS, noise(4), strict=True)]
    data = read_dataset(table(tmp_path / "a.csv", rows, "a,b,c,d,cat,dog,fox"))
    assert data.classes == ("cat", "dog", "fox") and data.labels.tolist() == LABELS.tolist()


def test_rare_labels_among_timed_rows_make_no_recording(tmp_path):
    rows = [[i, *row, int(i % 150 == 70)] for i, row in enumerate(noise(5, 900))]
    assert "--layout rows" in asked(table(tmp_path / "a.csv", rows, "Time,a,b,c,d,e,Class"))


def test_each_series_is_one_window(tmp_path):
    steps = enumerate(activities(["sit", "walk"], 500))
    rows = [[i // 50, *row, name] for i, (row, name) in steps]
    data = read_dataset(table(tmp_path / "a.csv", rows, "series_id,x,y,z,label"))
    assert (len(data), data.shape) == (20, (3, 50))


def test_ids_match_names_with_leading_zeros(tmp_path):
    for number in range(6):
        picture(tmp_path / "images" / f"{number:04}.png", np.eye(8) * number)
    table(tmp_path / "labels.csv", [[i, "ab"[i % 2]] for i in range(6)], "id,label")
    assert labels_of(read_dataset(tmp_path)) == list("ababab")


def test_dated_rows_that_are_sorted_by_class_are_asked_about(tmp_path):
    rows = [[45000 + i, *row, "abc"[i // 30]] for i, row in enumerate(noise(16))]
    header = ",".join(["date", *(f"f{i}" for i in range(16)), "label"])
    assert "--layout rows" in asked(table(tmp_path / "a.csv", rows, header))


def test_a_part_that_is_not_there_is_answered_with_those_that_are(tmp_path):
    for name in ("monday", "friday"):
        np.savez(tmp_path / f"{name}.npz", x=np.ones((90, 4)), y=LABELS)
    with pytest.raises(StudioError, match=r"no part 'test'. It holds friday.npz, monday.npz"):
        read_dataset(tmp_path, part="test")
