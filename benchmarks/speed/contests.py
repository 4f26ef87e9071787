"""What is timed. Each function sets one side up, and returns the call to be timed."""

import itertools
import time

import numpy as np

from benchmarks.speed.networks import NETWORKS, ours, pytorch

RATES = {"sgd": 0.002, "adam": 0.001}
# On a busy machine its threads can take minutes. Cutting a run short only favours the peer.
_SECONDS_TO_GIVE_UP = 5


def samples(shape, count):
    rng = np.random.default_rng(0)
    return rng.random((count, *shape), np.float32)


def labelled(name, shape, count):
    classes = int(NETWORKS[name][1].rpartition(" d")[2])
    return samples(shape, count), np.arange(count) % classes


def our_training(name, shape, count, epochs, batch, optimizer):
    import cnnstudio

    network, data = ours(name, shape), labelled(name, shape, count)
    settings = {"batch_size": batch, "optimizer": optimizer, "learning_rate": RATES[optimizer]}
    return lambda: cnnstudio.train(network, data, epochs=epochs, validation=0, **settings)


def pytorch_training(name, shape, count, epochs, batch, optimizer, threads, layout):
    """The quickest plain loop: tensors in memory, and no DataLoader."""
    import torch

    x, y = map(torch.from_numpy, labelled(name, shape, count))
    model, x = _laid_out(pytorch(name, shape).train(), x, layout)

    def train():
        torch.set_num_threads(threads)
        if optimizer == "sgd":
            rule = torch.optim.SGD(model.parameters(), RATES["sgd"], momentum=0.9)
        else:
            rule = torch.optim.Adam(model.parameters(), RATES["adam"])
        deadline = time.perf_counter() + _SECONDS_TO_GIVE_UP
        for part in (p for _ in range(epochs) for p in torch.randperm(count).split(batch)):
            if time.perf_counter() > deadline:
                break
            rule.zero_grad()
            torch.nn.functional.cross_entropy(model(x[part]), y[part]).backward()
            rule.step()

    return train


def our_trace(name, shape, batch):
    network, x = ours(name, shape), samples(shape, batch)
    network.trace(x).check()
    return lambda: network.trace(x)


def our_trace_read(name, shape, batch):
    """A large batch is traced in parts, and a block's parts are joined when it is read."""
    trace = our_trace(name, shape, batch)
    return lambda: dict(trace())


def pytorch_trace(name, shape, batch, threads, layout):
    import torch

    model, x = _laid_out(pytorch(name, shape), torch.from_numpy(samples(shape, batch)), layout)

    def trace():
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        with torch.inference_mode():
            return model.trace(x)

    return trace


def onnxruntime_trace(name, shape, batch, threads):
    session, x = _session(_onnx(ours(name, shape)), threads), samples(shape, batch)
    feed = {session.get_inputs()[0].name: x}
    return lambda: session.run(None, feed)


def our_edit(name, shape):
    """The first Conv gains a filter or two, so that every output changes."""
    network, x = ours(name, shape), samples(shape, 1)
    counts = itertools.cycle(_filter_counts(network))
    return lambda: network.with_options("Conv", filters=next(counts)).trace(x).output


def onnxruntime_edit(name, shape, threads):
    """The edited models are made beforehand: only the session and its one run are timed."""
    network, x = ours(name, shape), samples(shape, 1)
    edited = [network.with_options("Conv", filters=n) for n in _filter_counts(network)]
    models = itertools.cycle([_onnx(each) for each in edited])
    return lambda: _run_once(next(models), threads, x)


def onnxruntime_edit_and_export(name, shape, threads):
    """All that the window would have to do, were it built on onnxruntime."""
    network, x = ours(name, shape), samples(shape, 1)
    counts = itertools.cycle(_filter_counts(network))
    return lambda: _run_once(_onnx(network.with_options("Conv", filters=next(counts))), threads, x)


def _run_once(model, threads, x):
    session = _session(model, threads)
    return session.run(None, {session.get_inputs()[0].name: x})


def _filter_counts(network):
    return [network.block("Conv").layer.filters + more for more in (1, 2)]


def _laid_out(model, x, layout):
    import torch

    if layout == "channels first":
        return model, x
    last = torch.channels_last
    return model.to(memory_format=last), x.contiguous(memory_format=last)


def _onnx(network):
    """Our own export, with every operator's result made an output."""
    import onnx

    from cnnstudio.formats.onnx_out import to_onnx

    model = to_onnx(network)
    graph = model.graph
    inner = [node.output[0] for node in graph.node if node.output[0] != graph.output[0].name]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    return model.SerializeToString()


def _session(model, threads):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
