import os
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

from cnnstudio import load, read_dataset, train
from cnnstudio.data.sets import dataset_of
from cnnstudio.learn.events import Epoch, Finished, Progress, Snapshot, Started, with_weights
from cnnstudio.learn.run import Run
from cnnstudio.learn.settings import Settings
from cnnstudio.registry.catalogue import reload_plugins, use_builtins_only
from cnnstudio.registry.install import install
from support.learning import Trouble, Wall, bumps, is_running, small, wait_until
from support.plugins import index, source  # noqa: F401

ENDLESS = 1_000_000


class Watched(Run):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.seen = []

    def all(self, kind):
        self.seen += self.poll()
        return [event for event in self.seen if isinstance(event, kind)]

    def next(self, kind, count=1):
        wait_until(lambda: len(self.all(kind)) >= count)
        return self.all(kind)[count - 1]


@pytest.fixture
def start():
    runs, threads = [], threading.active_count()

    def start(network=None, data=None, test=None, paused=False, **settings):
        data = dataset_of(*data or bumps())
        runs.append(Watched(network or small(), data, Settings(**settings), test, paused))
        return runs[-1]

    yield start
    for run in runs:
        run.close()
        assert not is_running(run.pid)
    assert threading.active_count() <= threads  # an earlier test's idle workers may have gone


def blocks(event):
    return with_weights(small(), event.weights).blocks


def test_stepping_and_pausing_give_the_same_result_as_training_in_one_go(start):
    run = start(paused=True, epochs=3, test=dataset_of(*bumps(10)))
    run.ask_weights()
    assert blocks(run.next(Snapshot)) == small().blocks
    if sys.platform != "win32":
        assert psutil.Process(run.pid).nice() >= min(os.nice(0) + 1, 19)
    run.step()
    run.step()
    run.ask_weights()
    assert blocks(run.next(Snapshot, 4)) == blocks(run.next(Snapshot, 3)) == blocks(run.next(Epoch))
    assert [event.epoch for event in run.all(Progress)] == [0.5, 1]
    assert not run.next(Epoch).predictions.of_test
    run.resume()
    end, expected = run.next(Finished), train(small(), bumps(), epochs=3, test=bumps(10))
    assert blocks(end) == expected.network.blocks
    assert (end.test.accuracy, end.predictions.of_test) == (expected.test_accuracy, True)
    assert isinstance(run.seen[0], Started)
    wait_until(lambda: not is_running(run.pid))


def test_stop_gives_the_current_weights_and_tiny_epochs_share_theirs(start):
    run = start(epochs=ENDLESS)
    run.next(Epoch, 200)
    run.pause()
    run.ask_weights()
    paused = run.next(Snapshot)
    run.stop()
    end, epochs = run.next(Finished), run.all(Epoch)
    assert blocks(end) == blocks(paused)
    assert not end.failed
    assert not end.predictions.of_test
    assert [epoch.record.epoch for epoch in epochs] == list(range(1, len(epochs) + 1))
    assert len({id(epoch.weights) for epoch in epochs}) < len(epochs) / 2


def test_a_killed_worker_loses_no_reported_epoch(start):
    run = start(epochs=ENDLESS)
    run.next(Epoch)
    psutil.Process(run.pid).kill()
    end = run.next(Finished)
    assert end.failed
    assert blocks(end) == blocks(run.all(Epoch)[-1])


@pytest.mark.parametrize(("how", "cause"), [("raise", "out of order"), ("exit", "code 7")])
def test_a_plugin_that_prints_and_then_fails_loses_no_epoch(start, how, cause):
    run = start(small(Trouble(after=8, how=how)))
    end = run.next(Finished)
    assert end.failed
    assert cause in end.message
    assert "epoch 3" in end.message
    assert end.weights.keys() == {1, 2, 6}


def test_what_cannot_start_arrives_as_a_failure(start):
    class Local(Wall):
        pass

    for network, cause in ((small(Local()), "cannot be sent"), (small(end=[Wall()]), "Nothing")):
        end = start(network).next(Finished)
        assert (end.failed, end.weights) == (True, {})
        assert cause in end.message


def test_nothing_waits_for_a_worker_that_does_not_read(start):
    run = start(data=(np.zeros((200_000, 1, 16), np.float32), np.arange(200_000) % 2))
    psutil.Process(run.pid).suspend()
    for _ in range(20_000):
        run.ask_weights()
    run.close()
    assert run.poll() == []


@pytest.mark.usefixtures("index")
def test_an_installed_plugin_trains_in_the_worker_unless_plugins_are_off(start, tmp_path):
    mark = tmp_path / "imported"
    (tmp_path / "mine.py").write_text(source(top=f"open({str(mark)!r}, 'w').close()"))
    install(str(tmp_path / "mine.py"))
    network = small(reload_plugins().layers["acme.mine"]())
    run = start(network, epochs=1)
    assert not run.next(Finished).failed
    assert run.next(Started).network.blocks == network.blocks
    mark.unlink()
    use_builtins_only()
    assert not start(epochs=1).next(Finished).failed
    assert not mark.exists()


@pytest.mark.parametrize("paused", [False, True])
def test_the_worker_ends_with_a_killed_parent(paused):
    code = f"""
import time
from cnnstudio import load
from cnnstudio.data.sets import read_dataset
from cnnstudio.learn.run import Run, Settings
run = Run(load("spikes"), read_dataset("spikes"), Settings(epochs={ENDLESS}), paused={paused})
while not run.poll():
    time.sleep(0.01)
print(run.pid, flush=True)
time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        assert is_running(pid)
        parent.kill()
    wait_until(lambda: not is_running(pid))


def test_a_network_is_sent_while_another_thread_caches_its_properties():
    network = replace(load("spikes"))

    class Meanwhile:
        def __reduce__(self):
            vars(network)["cached meanwhile"] = 1
            return int, ()

    vars(network).update(first=Meanwhile(), last=0)
    run = Run(network, read_dataset("spikes"), Settings(epochs=1))
    events = []
    while not any(isinstance(event, Finished) for event in events):
        events += run.poll()
        time.sleep(0.01)
    run.close()
    assert any(isinstance(event, Epoch) for event in events)
