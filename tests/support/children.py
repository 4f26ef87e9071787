"""Child processes that are forked from one in which all is imported, so that many are cheap."""

import multiprocessing
import sys
import traceback

# Windows cannot fork, and the system libraries of macOS crash after a fork.
_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_CONTEXT.set_forkserver_preload(["cnnstudio.cli", "cnnstudio.learn.training", "onnx", "pytest"])


def started(function, *arguments):
    """`function` must come from a module in support/. Gives the process and its answer's pipe."""
    answer, sender = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_answer, args=(sender, function, arguments), daemon=True)
    process.start()
    sender.close()
    return process, answer


def in_child(function, *arguments):
    process, answer = started(function, *arguments)
    try:
        assert answer.poll(600), "the child hangs"
        failure, result = answer.recv()
        process.join(10)
    finally:
        process.kill()
        process.join()
    assert not failure, failure
    return result


def _answer(sender, function, arguments):
    try:
        sender.send(("", function(*arguments)))
    except BaseException:
        sender.send((traceback.format_exc(), None))
        sys.exit(1)
