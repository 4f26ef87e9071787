"""Models imported, and ONNX written, in a child process.

Loading the ONNX library, and parsing a large file, hold Python's lock for most of a second. A
window would freeze meanwhile, even if another thread did the work.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from cnnstudio.core.child import child_command, child_environment, crash_quietly, detached
from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.data.reading import Question, Unclear
from cnnstudio.formats.export import export
from cnnstudio.formats.models import load, save

_UNCLEAR = 75  # the exit status when the last line is a question


def load_apart(path: Path, up_to: str | None = None) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        _convert(path, between := Path(folder) / "network.cnn", up_to)
        return load(between)


def export_apart(network: Network, path: Path, opset: int | None = None) -> list[Path]:
    network.check()  # here its faults can be named, where a child would miss a plugin
    with tempfile.TemporaryDirectory() as folder:
        save(network, between := Path(folder) / "network.cnn")
        _convert(between, path, opset=opset)
    return [path]


def _convert(
    source: Path, target: Path, up_to: str | None = None, opset: int | None = None
) -> None:
    command = [*child_command(__name__), str(source.absolute()), str(target.absolute())]
    command.append(json.dumps([up_to, opset]))
    done = subprocess.run(command, env=child_environment(), capture_output=True, **detached())
    if done.returncode:
        lines = done.stdout.decode(errors="replace").splitlines()
        if done.returncode == _UNCLEAR:
            raise Unclear(Question.about("up_to", *json.loads(lines[-1])))
        raise StudioError(lines[-1] if lines else f"{source.name} could not be converted.")


def main() -> None:
    up_to, opset = json.loads(sys.argv[3])
    try:
        export(load(sys.argv[1], up_to=up_to), sys.argv[2], opset=opset)
    except Unclear as unclear:
        [question] = unclear.questions
        print(f"\n{json.dumps([question.text, [each['up_to'] for each in question.choices]])}")
        sys.exit(_UNCLEAR)
    except PLUGIN_FAILURES as error:
        sys.stdout.flush()
        sys.stdout.buffer.write(f"\n{' '.join(explain(error).splitlines())}".encode())
        sys.exit(2)


if __name__ == "__main__":
    crash_quietly()
    main()
