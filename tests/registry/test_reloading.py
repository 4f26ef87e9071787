import threading

import pytest

from cnnstudio.cli import main
from cnnstudio.registry import modules
from cnnstudio.registry.catalogue import catalogue, reload_plugins

pytestmark = pytest.mark.usefixtures("environment")


def test_a_reload_keeps_a_plugin_while_another_thread_asks_for_the_layers(tmp_path, monkeypatch):
    source = "from cnnstudio import Layer, hookimpl\nclass A(Layer, id='race.a'): pass\n"
    source += "@hookimpl\ndef cnnstudio_layers(): return [A]\n"
    (path := tmp_path / "race.py").write_text(source)
    assert main(["plugins", "install", "--editable", str(path)]) == 0
    reload_plugins()
    path.write_text(f"{source}# edited\n")
    mount, found = modules.mount, []
    other = threading.Thread(target=lambda: found.append(catalogue()))

    def slowly(sources):
        other.start()
        other.join(0.3)
        mount(sources)

    monkeypatch.setattr(modules, "mount", slowly)
    found.append(reload_plugins())
    other.join()
    assert all("race.a" in each.layers for each in (*found, catalogue()))
