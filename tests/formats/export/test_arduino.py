"""The Arduino library's sketches, built against a small stand-in for the core, and run."""

import zipfile

import numpy as np
import pytest

from cnnstudio import InputSpec, Network, export
from cnnstudio.cli import main
from cnnstudio.core.int8.calibration import calibrated
from cnnstudio.data.live.lines import Lines
from cnnstudio_layers import Conv, Dense, Flatten, Sigmoid, Softmax
from support.exported import STRICT, command

# The pin reads what comes on stdin, and the program ends with that. A call of micros takes 7 µs.
CORE = """
#include <stdio.h>
#include <stdlib.h>
const int A0 = 14;
static unsigned long now;
unsigned long micros() { return now += 7; }
unsigned long millis() { return micros() / 1000; }
void yield() {}
int analogRead(int) {
    int value;
    if (scanf("%d", &value) != 1) { printf("took %lu\\n", now); exit(0); }
    return value;
}
struct {
    void begin(long) {}
    explicit operator bool() { return true; }
    void print(char c) { putchar(c); }
    void print(const char *text) { fputs(text, stdout); }
    void print(double value, int digits) { printf("%.*f", digits, value); }
    template <class... T> void println(T... parts) { print(parts...); println(); }
    void println() { print("\\r\\n"); }
} Serial;
void setup();
void loop();
int main() { for (setup();;) loop(); }
"""
CLASSES = ['a"b', "*/ #error ??/", "свёртка $name\\"]


def run_sketch(network, sketch, readings, folder, stem="My Net"):
    with zipfile.ZipFile(export(network, folder / f"{stem}.zip")[0]) as archive:
        archive.extractall(folder)
        library = folder / archive.namelist()[0].split("/")[0]
    (folder / "Arduino.h").write_text(CORE)
    (source,), sketch = library.glob("src/*.c"), library / "examples" / sketch / f"{sketch}.ino"
    command("gcc", *STRICT, "-I", source.parent, "-c", source, "-o", "net.o", cwd=folder)
    flags = ["-std=gnu++11", "-Wall", "-Wextra", "-Werror", "-include", "Arduino.h"]
    command("g++", *flags, "-I", source.parent, "net.o", "-x", "c++", sketch, cwd=folder)
    return command(folder / "a.out", input=" ".join(map(str, np.ravel(readings))).encode())


def motion(*names):
    spec = InputSpec(shape=(3, 8), sample_rate=200, channel_names=names)
    return Network(spec, [Conv(), Flatten(), Dense(units=3), Softmax()], classes=CLASSES)


@pytest.mark.parametrize(
    ("names", "heard"),
    [(("ax", "é y", 'a"z'), None), (("*/ #error\\", "1,2", "x\ny"), ("ch1", "ch2", "ch3"))],
)
def test_the_serial_input_reads_what_the_sketch_prints(names, heard, tmp_path):
    readings, lines = np.random.default_rng(0).integers(1024, size=(40, 3)), Lines()
    printed = run_sketch(motion(*names), "PrintSamples", readings, tmp_path)
    np.testing.assert_allclose(lines.read(b"\n" + printed).T, readings / 1023, atol=1e-6)
    assert lines.names == (heard or names)
    assert int(printed.split()[-1]) == pytest.approx(40 / 200 * 1e6, rel=0.03)


@pytest.mark.parametrize(
    "network",
    [
        motion(),
        calibrated(motion(), [np.random.default_rng(0).random((50, 3, 8))]),
        Network((4,), [Dense(units=1), Sigmoid()], classes=CLASSES[:2]).with_input(mean=0.5),
        Network((2, 3, 3), [Conv(), Flatten(), Dense(units=2)], predicts="numbers"),
    ],
    ids=["classes", "int8", "yes or no", "numbers"],
)
def test_the_sketch_answers_as_the_studio_does(network, tmp_path):
    x = np.random.default_rng(1).integers(1024, size=(12, *network.input.shape))
    in_time = x.swapaxes(1, 2) if x.ndim == 3 else x
    first, *lines, _ = run_sketch(network, "Classify", in_time, tmp_path, "math").splitlines()
    trace, task = network.trace(x / 1023), network.task
    assert first == b"Self-test passed"
    if task.classes:
        names, values = zip(*(line.decode().rsplit(" ", 1) for line in lines), strict=True)
        assert list(names) == [task.classes[i] for i in task.predicted(task.scores(trace))]
        np.testing.assert_allclose(np.float32(values), trace.output.max(1), atol=1e-4)
    else:
        found = np.float32([line.decode().split(",") for line in lines])
        np.testing.assert_allclose(found, trace.output, atol=1e-4)


def test_the_library_has_the_layout_that_the_ide_wants(tmp_path):
    assert main(["convert", "spikes", str(tmp_path / "2 Wake Word.zip")]) == 0
    with zipfile.ZipFile(tmp_path / "2 Wake Word.zip") as archive:
        assert [name.removeprefix("net_2_wake_word/") for name in archive.namelist()] == [
            "library.properties",
            "src/net_2_wake_word.h",
            "src/net_2_wake_word.c",
            "examples/PrintSamples/PrintSamples.ino",
            "examples/Classify/Classify.ino",
        ]
        text = archive.read("net_2_wake_word/library.properties").decode()
    properties = dict(line.split("=", 1) for line in text.splitlines())
    assert properties.keys() >= {"version", "author", "maintainer", "sentence", "paragraph", "url"}
    assert (properties["name"], properties["includes"]) == ("net_2_wake_word", "net_2_wake_word.h")
