import gzip
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from cnnstudio import Network, StudioError, read_dataset
from cnnstudio.core import limits
from cnnstudio.data.sets import dataset_of
from cnnstudio.data.unpacking import unpacked
from cnnstudio.learn.job import job_for
from cnnstudio.learn.settings import Settings
from cnnstudio_layers import Add, BatchNorm, Conv, Dense, Flatten, GlobalAveragePool, MaxPool, ReLU
from support.children import in_child
from support.damage import idx
from support.oversized import FILES, under_a_memory_cap


def test_the_limits_page_states_each_limit_once():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    stated = [
        (name, int(n.replace(",", ""))) for n, name in re.findall(r"(\S+) \| `(MAX\w+)", page)
    ]
    assert sorted(stated) == sorted(item for item in vars(limits).items() if item[0].isupper())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap")
@pytest.mark.parametrize("name", [*FILES, "batch"])
def test_too_much_is_refused_before_memory_is_taken(tmp_path, name):
    status, message, seconds = in_child(under_a_memory_cap, name, tmp_path)
    print(f"\n{name}: {seconds:.2f} s: {message}")
    assert status == 2 and re.search("limit|damaged|between|no sound|not a NumPy", message), message


def test_a_gzip_file_of_several_parts_is_read_whole_or_refused_by_their_sum(tmp_path):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n") * 100)
    assert unpacked(path, 400) == b"1,2\n" * 100
    with pytest.raises(StudioError, match="past the limit"):
        unpacked(path, 399)


def test_a_gzip_file_whose_parts_state_too_much_is_refused_without_unpacking(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(bytes(10**6)) * 3000)
    monkeypatch.delattr(gzip, "GzipFile")
    with pytest.raises(StudioError, match="past the limit"):
        unpacked(path, limits.MAX_TABLE_BYTES)


def test_packed_data_that_looks_like_a_gzip_header_is_no_part(tmp_path):
    data = b"\xff" * 4 + gzip.compress(b"")[:10] + b"\xff" * 50
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(data, compresslevel=0))
    assert unpacked(path, 100) == data


def vgg_16():
    layers = []
    for filters, count in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        layers += [*[Conv(filters=filters, padding=1), ReLU()] * count, MaxPool()]
    head = [Flatten(), *[Dense(units=4096), ReLU()] * 2, Dense(units=1000)]
    return Network((3, 224, 224), layers + head)


def resnet_50():
    def conv(filters, kernel=1, stride=1):
        options = {"kernel": kernel, "stride": stride, "padding": kernel // 2, "bias": False}
        return [Conv(filters=filters, **options), BatchNorm()]

    def joined(network, layers, *sources):
        count = len(network.blocks)
        network = network.insert(count, *layers)
        return network.wire(network.blocks[count].id, *sources)

    network = Network(
        (3, 224, 224), [*conv(64, 7, 2), ReLU(), MaxPool(size=3, stride=2, padding=1)]
    )
    for width, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for i in range(count):
            start, stride = network.ids[-1], 2 if width > 64 and not i else 1
            network = network if i else joined(network, conv(4 * width, 1, stride), start)
            skip = network.ids[-1]
            path = [*conv(width), ReLU(), *conv(width, 3, stride), ReLU(), *conv(4 * width)]
            network = joined(network, path, start)
            network = joined(network, [Add(), ReLU()], network.ids[-1], skip)
    return network.insert(len(network.blocks), GlobalAveragePool(), Dense(units=1000))


@pytest.mark.parametrize(("build", "parameters"), [(vgg_16, 138_357_544), (resnet_50, 25_557_032)])
def test_well_known_networks_are_within_the_limits_at_the_usual_batch_size(build, parameters):
    network = build()
    assert network.parameters == parameters
    data = dataset_of(np.zeros((32, 3, 8, 8), np.uint8), np.arange(32) % 2)
    assert job_for(network, data, Settings(validation=0, shift=0), None).batches == 1


def test_sixty_thousand_images_are_within_the_limits(tmp_path):
    (tmp_path / "a-images-idx3-ubyte").write_bytes(idx(np.zeros((60_000, 28, 28), np.uint8)))
    (tmp_path / "a-labels-idx1-ubyte").write_bytes(idx(np.arange(60_000).astype(np.uint8) % 10))
    assert len(read_dataset(tmp_path)) == 60_000
