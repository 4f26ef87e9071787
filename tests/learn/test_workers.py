"""A batch that is shared among processes teaches what the whole batch does, whatever they meet."""

import errno
import gc
import os
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Layer, Network, StudioError, train
from cnnstudio.core.child import child_environment
from cnnstudio.learn import cores, learner, pace, shards, worker_pool, workers
from cnnstudio.learn.events import Epoch
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.shared_memory import Memory
from cnnstudio.learn.tuning import set_for_training
from cnnstudio.learn.worker_pool import POOL
from cnnstudio_layers import BatchNorm, Conv, Dense, Dropout, Flatten, ReLU

CONV = Conv(filters=3, padding="same")
X = np.random.default_rng(0).standard_normal((23, 2, 6, 6), np.float32)
Y = np.arange(len(X)) % 3


def network_with(*middle):
    return Network(X.shape[1:], [CONV, *middle, CONV, Flatten(), Dense(units=3)])


@pytest.fixture
def machine(monkeypatch):
    """Makes it seem to have so many cores, and the smallest batch worth sharing."""

    def pretend(count):
        monkeypatch.setattr(learner, "physical_cores", lambda: count)
        monkeypatch.setattr(workers, "usable_cores", lambda: count)
        for name in ("_COST_OF_A_SHARD", "_COST_OF_A_MEETING", "_COST_A_WEIGHT"):
            monkeypatch.setattr(learner, name, 0)
        monkeypatch.setattr(workers, "_WORK_WORTH_A_START", 0)
        monkeypatch.setattr(pace, "_WINDOW", np.inf)

    with set_for_training():
        yield pretend


@pytest.fixture
def shared_steps(monkeypatch):
    """The orders that workers have helped to finish."""
    done, together = [], workers.Workers._together

    def counted(self, order):
        stored = together(self, order)
        done.append(order)
        return stored

    monkeypatch.setattr(workers.Workers, "_together", counted)
    return done


def settle(pupil):
    """Waits until the workers have joined, or have been given up."""
    deadline = time.monotonic() + 60
    while (team := pupil._workers)._tries and not (team._is_proven and POOL.user is team):
        assert time.monotonic() < deadline
        pupil.scores(X)
        time.sleep(0.01)


def trained(network, count=1, between=settle):
    """The losses of a few steps, the scores, and every weight after them, as one array."""
    pupil, losses = learner.Learner(network, Settings(optimizer="sgd"), X[:2], count), []
    for size in (23, 22, 23, 9):
        losses.append(pupil.step(X[:size], Y[:size], 0.01)[0])
        between(pupil)
    weights = [w.ravel() for block in pupil.weights().values() for w in block.values()]
    return np.concatenate([losses, pupil.scores(X).ravel(), *weights])


@pytest.mark.parametrize("middle", [ReLU(), BatchNorm()])
def test_a_batch_in_shards_and_pieces_teaches_what_the_whole_does(middle, machine, monkeypatch):
    whole = trained(network_with(middle))
    machine(2)
    monkeypatch.setattr(shards, "_CACHED_VALUES", 1)
    parted = trained(network_with(middle))
    assert_allclose(parted, whole, atol=1e-5)
    assert not np.array_equal(parted, whole)


def test_the_result_is_the_same_on_any_number_of_a_machines_cores(machine, shared_steps):
    machine(5)
    network = network_with(BatchNorm(), Dropout(), ReLU(), BatchNorm())
    alone = trained(network)
    for count, started in ((2, 1), (4, 2), (5, 4)):
        shared_steps.clear()
        assert_array_equal(trained(network, count), alone)
        assert len(POOL.processes) == started
        assert [order.shards for order in shared_steps if order.step] == [5, 5, 2]


def test_shards_follow_the_work_and_the_cores(monkeypatch):
    def count(filters, batch, physical):
        monkeypatch.setattr(learner, "physical_cores", lambda: physical)
        wide = Conv(filters=filters, padding="same")
        network = Network((1, 32, 32), [wide, wide, Conv(filters=1, kernel=32), Flatten()])
        pupil = learner.Learner(network, Settings(), np.zeros((2, 1, 32, 32), np.float32))
        return pupil._shards_for(batch)

    assert [count(32, 32, physical) for physical in (1, 2, 6, 8, 64)] == [1, 2, 6, 8, 8]
    assert [count(32, batch, 64) for batch in (1, 7, 8)] == [1, 1, 2]
    assert count(1, 16, 8) == 1


def test_a_plugin_with_a_training_step_sees_whole_batches(machine):
    sizes = set()

    class Watcher(BatchNorm, id="test.watcher"):
        def training(self, rng, x, **weights):
            sizes.add(len(x))
            return super().training(rng, x, **weights)

    machine(2)
    trained(network_with(Watcher()), 2, between=lambda pupil: None)
    assert sizes == {2, 23, 22, 9}


def test_a_failure_in_a_worker_names_its_block(machine):
    class Picky(Layer, id="test.picky"):
        def forward(self, x):
            if len(x) == 5:
                raise ValueError("five")
            return x

        def backward(self, dy, x, y):
            return dy

    machine(2)
    with pytest.raises(StudioError, match=r"Picky: .*five"):
        trained(network_with(BatchNorm(), Picky()), 2)


def test_a_worker_that_dies_changes_nothing_and_is_replaced_once(machine, shared_steps):
    caller = os.getpid()

    class Crasher(ReLU, id="test.crasher"):
        def forward(self, x):
            if os.getpid() != caller and len(x) == 11:
                os._exit(1)
            return super().forward(x)

    def kill(pupil):
        settle(pupil)
        if pupil._steps == 3:
            POOL.processes[0]._child.kill()

    machine(2)
    network = network_with(BatchNorm(), Crasher(), BatchNorm())
    assert_array_equal(trained(network, 2, kill), trained(network))
    assert [order.step for order in shared_steps if order.step] == [2]
    assert not POOL.processes


def test_a_worker_whose_code_differs_is_not_used(machine, shared_steps, monkeypatch):
    machine(2)
    monkeypatch.setattr(ReLU, "forward_for", lambda self, shape: np.tanh)
    network = network_with(ReLU())
    assert_array_equal(trained(network, 2), trained(network))
    assert not shared_steps


@pytest.mark.parametrize("lacking", ["memory", "processes", "a way to send the layer"])
def test_without_workers_the_result_is_the_same(lacking, machine, monkeypatch):
    lock = threading.Lock() if "layer" in lacking else None

    class Locking(ReLU, id="test.locking"):
        def formula(self, shape):
            return str(lock)

    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    machine(2)
    if lacking == "memory":
        monkeypatch.setattr(workers, "Memory", refuse)
    if lacking == "processes":
        monkeypatch.setattr(worker_pool.subprocess, "Popen", refuse)
    network = network_with(BatchNorm(), Locking())
    assert_array_equal(trained(network, 2), trained(network))
    assert not POOL.processes


def test_workers_share_a_temporary_file_as_on_macos_and_leave_when_idle(
    machine, shared_steps, monkeypatch
):
    machine(2)
    monkeypatch.delattr(os, "memfd_create", raising=False)
    monkeypatch.setattr(worker_pool, "_SECONDS_TO_STAY", 0.3)
    network = network_with(BatchNorm())
    assert_array_equal(trained(network, 2), trained(network))
    assert shared_steps
    deadline = time.monotonic() + 20
    while POOL.processes:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_short_run_starts_no_process():
    train(Network((1, 28, 28), [CONV, CONV, Flatten(), Dense(units=3)]), pictures(), epochs=2)
    assert not POOL.processes


def test_a_run_lets_go_of_its_shared_memory_as_it_ends(machine, monkeypatch):
    machine(2)
    monkeypatch.setattr("cnnstudio.learn.training.CORES", 2)
    made = []

    def watched(size):
        made.append(weakref.ref(memory := Memory(size)))
        return memory

    monkeypatch.setattr(workers, "Memory", watched)
    gc.disable()
    try:
        train(network_with(BatchNorm()), (X, Y), epochs=2)
        assert {memory() for memory in made} == {None}
    finally:
        gc.enable()


def pictures():
    return np.random.default_rng(0).random((64, 1, 28, 28), np.float32), np.arange(64) % 3


def test_ctrl_c_in_a_shared_step_keeps_the_epochs_and_ends_the_workers(
    machine, shared_steps, monkeypatch
):
    machine(2)
    monkeypatch.setattr("cnnstudio.learn.training.CORES", 2)
    epochs = []

    def interrupt(links):
        raise KeyboardInterrupt

    def listen(event):
        if isinstance(event, Epoch):
            epochs.append(event)
            if shared_steps:
                monkeypatch.setattr(workers, "_meet", interrupt)

    network = network_with(BatchNorm())
    with pytest.warns(RuntimeWarning, match="Interrupted"):
        result = train(network, (X, Y), epochs=100_000, validation=0, on_event=listen)
    assert not POOL.processes
    assert len(result.history) == len(epochs)
    block = result.network.blocks[0]
    assert_array_equal(block.weights["kernel"], epochs[-1].weights[block.id]["kernel"])


SCRIPT = """
import numpy as np
from cnnstudio import Layer, Network, Weight, train
from cnnstudio.learn import learner, training, workers
from cnnstudio_layers import Conv, Dense, Flatten

learner.physical_cores = workers.usable_cores = lambda: 2
training.CORES, STEEPNESS = 2, 0.5
with open("runs.txt", "a") as file:
    file.write("ran")

class Gain(Layer, id="my.gain"):
    start: float = 1.0
    def weights(self, shape):
        return {"gain": Weight((1,), self.start)}
    def forward(self, x, gain):
        return np.tanh(x * gain * STEEPNESS)
    def backward(self, dy, x, y, gain):
        return dy * (1 - y * y) * gain * STEEPNESS
    def gradients(self, dy, x, y, gain):
        return {"gain": (dy * (1 - y * y) * x * STEEPNESS).sum().reshape(1)}

def listen(event):
    if getattr(workers.POOL.user, "_is_proven", False):
        print("joined", flush=True)

network = Network((1, 28, 28), [Conv(), Gain(start=2.0), Conv(), Flatten(), Dense(units=3)])
data = np.random.default_rng(0).random((64, 1, 28, 28), np.float32), np.arange(64) % 3
train(network, data, epochs=100_000, validation=0, on_event=listen)
"""


@pytest.mark.parametrize("words", [["script.py"], ["-c", "import script"]])
def test_a_script_without_a_guard_runs_once_and_its_workers_end_when_it_is_killed(words, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    options = {"cwd": tmp_path, "env": child_environment(), "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *words], **options) as script:
        try:
            assert script.stdout.readline().strip() == b"joined"
            children = psutil.Process(script.pid).children(recursive=True)
        finally:
            script.kill()
    assert children
    deadline = time.monotonic() + 20
    while any(map(is_at_work, children)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert (tmp_path / "runs.txt").read_text() == "ran"


def is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("together", "most_together"), [(0.006, True), (0.009, True), (0.03, False)]
)
def test_most_steps_are_made_in_the_quicker_way(together, most_together):
    chooser, ways = pace.Pace(), []
    for _ in range(2000):
        ways.append(chooser.is_together)
        chooser.note(32, *((together, 0.01) if chooser.is_together else (0.01,)))
    assert ways.count(most_together) > 0.9 * len(ways)
    for _ in range(300):  # the machine is quiet again
        chooser.note(32, *((0.005, 0.01) if chooser.is_together else (0.01,)))
    assert chooser.is_together


@pytest.mark.parametrize(
    ("files", "wish", "expected"),
    [
        ({}, "", 6),
        ({}, "3", 3),
        ({"cpu.max": "max 100000", "a/cpu.max": "200000 100000", "a/b/cpu.max": "max 1"}, "", 2),
        ({"cpu.max": "20000 100000"}, "many", 1),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, "99", 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, "", 6),
    ],
)
def test_the_usable_cores_heed_affinity_quota_and_wish(
    files, wish, expected, tmp_path, monkeypatch
):
    for name, text in (files | {"own": "0::/a/b"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setenv(cores.VARIABLE, wish)
    assert cores.usable_cores() == expected
