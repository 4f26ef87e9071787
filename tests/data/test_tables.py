import gzip
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import InputSpec, Network, StudioError, read_input
from cnnstudio.data.columns import ChooseColumns
from cnnstudio.data.inputs import column_choice, pasted_samples, read_samples
from cnnstudio.data.reading import Reading

TWO = InputSpec(shape=(2, 8))
CLEAN = "time,a,b\n0.00,1.5,-2\n0.01,0.25,3\n0.02,1234.5,4\n"
VALUES = [[1.5, 0.25, 1234.5], [-2, 3, 4]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def pasted(text, shape, columns=None):
    samples = pasted_samples(text, InputSpec(shape=shape), Reading(columns=columns))
    return [sample.values.tolist() for sample in samples]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\n\n,,\n").encode(),
        CLEAN.replace("\n", ",\n").encode(),
        CLEAN.replace(",", "   ").encode(),
        CLEAN.replace(",", ", ").encode(),
        CLEAN.replace("1234.5", '"1,234.5"').encode(),
        CLEAN.replace("-", "−").encode(),
        CLEAN.replace("time", "Time (ms)").replace("0.01", "10").replace("0.02", "20").encode(),
        CLEAN.replace("0.0", "2024-03-01 10:00:00.0").encode(),
        f"Run 7, left arm\n\n{CLEAN}".encode(),
        f"Rate,100\n# a note\n{CLEAN}".encode(),
        f"Messung für Gerät 2;;\n{GERMAN}".encode("cp1252"),
        GERMAN.replace("1234", "1.234").encode(),
        GERMAN.replace(";", " ").encode(),
        CLEAN.partition("\n")[2].encode(),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_numbers(tmp_path, data):
    (tmp_path / "t.csv").write_bytes(data)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(data))
    for name in ("t.csv", "t.csv.gz"):
        (sample,) = read_samples(tmp_path / name, TWO)
        assert (sample.values.tolist(), sample.rate) == (VALUES, 100)


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_come_back_in_any_dialect(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(4, 30), rng.integers(1, 5))).astype(np.float32)
    delimiter = rng.choice([",", ";", "\t", "  "])
    mark = "." if delimiter == "," else rng.choice([".", ","])
    rows = [[f"{v:.9g}".replace(".", mark) for v in row] for row in values]
    if rng.integers(2):
        rows.insert(0, list("abcd"[: values.shape[1]]))
    text = "\n".join(delimiter.join(row) for row in rows)
    assert_array_equal(pasted(text, (values.shape[1], 64)), [values.T])


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n4,5,6",
        "a,b,c\n1,2,3\n4,5,6",
        ",0,1,2\n0,1,2,3\n1,4,5,6",
        "label,a,b,c\n7,1,2,3\n0,4,5,6",
        "1,2,3,cat\n4,5,6,dog",
    ],
)
def test_rows_as_wide_as_the_input_are_samples(text):
    assert pasted(text, (1, 3)) == [[[1, 2, 3]], [[4, 5, 6]]]


def test_a_row_a_column_and_a_grid_are_one_sample():
    assert pasted("1\t2\t3\t4", (1, 3)) == pasted("1\n2\n3\n4", (1, 3)) == [[[1, 2, 3, 4]]]
    assert pasted("1\n2\n3", (3,)) == [[1, 2, 3]]
    assert_allclose(pasted("0 51\n255 0", (1, 2, 2)), [[[[0, 0.2], [1, 0]]]])


def test_an_index_gives_no_rate():
    (sample,) = pasted_samples("0,5,1\n1,3,1\n2,9,1", TWO)
    assert (sample.values.tolist(), sample.rate) == ([[5, 3, 9], [1, 1, 1]], None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n\n3,\n5,6", r"row 4, column 2 \(b\): the cell is empty"),
        ("a,b\n1,2\n3\n5,6", "row 3, column 2"),
        ("a;b\n1,5;2\nx;4\n5;6", r"row 3, column 1 \(a\): 'x'"),
        ("1,oops\n3,4\n5,6", "row 1, column 2: 'oops'"),
        ("oops,2\n3,4\n5,6", "row 1, column 1: 'oops'"),
        ("1,2\n3,NaN\n5,6", "row 2, column 2: 'NaN'"),
        ("1,2\n#DIV/0!,4\n5,6", "row 2, column 1"),
        ("1.5,2\n3,1e99\n5,6", "row 2, column 2"),
        ("1,2\n3,4,5\n5,6", "row 2 has 3 cells"),
        ("7\t1,234\n3\t5,678", "row 1, column 2: '1,234' may hold decimals or thousands"),
        ("time,a\n0.1,2\n0.2,3", r"1 column\(s\) of data \(a\)"),
        ("time,a,b\nnan,1,2\n0.1,3,4\n0.2,5,6", r"row 2, column 1 \(time\)"),
        ("a,b\n", "no numbers"),
        ("\n", "empty"),
    ],
)
def test_a_fault_is_named(text, words):
    with pytest.raises(StudioError, match=words):
        pasted_samples(text, TWO)


def test_spare_columns_are_chosen_by_the_user_or_by_channel_names():
    text = "t,x,y,z\n0.5,1,2,3\n1.0,4,5,6"
    with pytest.raises(ChooseColumns, match="x, y, z"):
        pasted_samples(text, TWO)
    choice = column_choice(text, TWO)
    assert (choice.names, choice.chosen) == (("t", "x", "y", "z"), ("x", "y"))
    assert pasted(text, (2, 8), ["z", "2"]) == [[[3, 6], [1, 4]]]
    (sample,) = pasted_samples(text, TWO.with_options(channel_names=("Z", "x")))
    assert (sample.values.tolist(), sample.rate) == ([[3, 6], [1, 4]], 2)
    with pytest.raises(StudioError, match="no column 'w'"):
        pasted(text, (2, 8), ["w", "x"])


def write_workbook(path, rows):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="a" Type="{}/{}" Target="{}"/></Relationships>'
    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link.format(links, "officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link.format(links, "worksheet", "s.xml"))
        sheets = '<sheets><sheet name="S" sheetId="1" r:id="a"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{links}">{sheets}</workbook>')
        book.writestr("xl/s.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")


def test_a_workbook_is_read_like_text(tmp_path):
    path = tmp_path / "t.xlsx"
    write_workbook(path, [["Title"], [], ["a", "b"], *zip(*VALUES, strict=True)])
    assert read_samples(path, TWO)[0].values.tolist() == VALUES
    write_workbook(path, [[], ["a", "b"], [1, 2], [3, "x"], [5, 6]])
    with pytest.raises(StudioError, match="row 4, column 2"):
        read_samples(path, TWO)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(StudioError, match="damaged"):
        read_samples(path, TWO)


def test_a_column_of_labels_beside_measurements_is_left_out(tmp_path):
    values = np.random.default_rng(0).normal(size=(5, 20)).astype(np.float32)
    np.savetxt(tmp_path / "t.txt", np.c_[[1, 2, 2, 1, 2], values])
    assert_array_equal(read_input(tmp_path / "t.txt", Network((1, 20)))[:, 0], values)
