"""No plugin takes the app or another plugin down."""

import os
import subprocess
import sys

import numpy as np
import pytest

from cnnstudio import Network, StudioError
from cnnstudio.registry.catalogue import catalogue, reload_plugins, use_builtins_only
from cnnstudio.registry.install import install
from cnnstudio.registry.store import edit_stamp, remove, set_enabled
from cnnstudio.registry.targets import offers_of
from cnnstudio_layers import ReLU
from support.plugins import project, source, wheel

BROKEN = {
    "No module named 'absent'": source(top="import absent"),
    "SystemExit: 3": source(top="import sys; sys.exit(3)"),
    "SyntaxError": "def (",
    "no hook cnnstudio_layer.": source(hook="cnnstudio_layer"),
    "has no hook": source().replace("@hookimpl", ""),
    "ZeroDivisionError": source(offers="1 / 0"),
    "must return a list": source(offers="Mine"),
    "not a Layer class": source(offers="[Mine()]"),
    "Mine has no id": source(id=""),
    "no arguments": source(members="size: int"),
    "already used by cnnstudio": source(id=ReLU.id),
    "two layers": source(top="class Twin(Layer, id='acme.mine'): ...", offers="[Mine, Twin]"),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_plugin_is_listed_with_its_error_and_the_others_load(environment, cause):
    environment("abad", BROKEN[cause])
    found = environment("good", source(id="good.mine"))
    builtin, bad, good = found.plugins
    assert cause in bad.error and "\n" not in bad.error and "Traceback" in bad.details
    assert (builtin.origin, good.origin, good.layers) == ("built-in", "environment", ("Mine",))
    assert found.layers[ReLU.id] is ReLU and "acme.mine" not in found.layers
    assert list(found.hooks) == ["cnnstudio", "good"]


@pytest.mark.parametrize(
    "kernel", ["raise KeyError(1)", "raise SystemExit", "return x[:, :1]", "x *= 0; return x"]
)
def test_a_faulty_kernel_faults_its_own_block_under_the_plugins_name(environment, kernel):
    mine = environment("vendor", source(kernel)).layers["acme.mine"]
    network = Network((2, 4), [ReLU(), mine(), ReLU()])
    trace = network.trace(np.ones((2, 4)))
    [(faulty, fault)] = trace.faults.items()
    assert faulty == network.blocks[1].id
    assert "plugin vendor" in fault.message and "Traceback" in fault.details
    assert (trace["ReLU"] == 1).all()


def test_a_disabled_plugin_is_not_imported(environment):
    environment("vendor", source(top="raise SystemExit"))
    set_enabled("Vendor", False)
    plugin = reload_plugins().plugins[-1]
    assert not plugin.enabled and not plugin.error
    set_enabled("vendor", True)
    assert reload_plugins().plugins[-1].error == "SystemExit"


def test_built_ins_stay_and_only_stored_plugins_are_removed(environment):
    environment("vendor", source())
    for name, cause in ("cnnstudio", "built-in"), ("vendor", "environment"), ("..", "no plugin"):
        with pytest.raises(StudioError, match=cause):
            remove(name)
    with pytest.raises(StudioError, match="built-in"):
        set_enabled("cnnstudio", False)


def test_built_ins_only_reaches_child_processes(index, tmp_path):
    (tmp_path / "mine.py").write_text(source())
    install(str(tmp_path / "mine.py"))
    code = "from cnnstudio.registry.catalogue import *; print('acme.mine' in catalogue().layers)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"True"
    use_builtins_only()
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"
    assert "acme.mine" not in catalogue().layers


def test_an_edit_of_the_same_size_and_second_is_reloaded(index, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    package = project(tmp_path / "project") / "src" / "acme"
    (package / "__init__.py").write_text(source("return x * K", top="from .k import K"))
    (package / "k.py").write_text("K = 1")
    install(str(tmp_path / "project"), editable=True)
    for factor in (2, 3):
        before = edit_stamp()
        (package / "k.py").write_text(f"K = {factor}")
        os.utime(package / "k.py", (1000, 1000 + factor / 10))
        assert edit_stamp() != before
        mine = reload_plugins().layers["acme.mine"]
        assert mine().forward(1) == factor
    assert reload_plugins().layers["acme.mine"] is mine
    remove("acme")
    assert (package / "k.py").exists() and "acme.mine" not in reload_plugins().layers


def test_layers_are_found_by_name_folder_or_file(index, tmp_path):
    file = tmp_path / "signal.py"
    file.write_text(source(id="acme.file"))
    assert ReLU in offers_of("cnnstudio").layers
    assert [layer.id for layer in offers_of(str(file)).layers] == ["acme.file"]
    assert [layer.id for layer in offers_of(str(project(tmp_path / "p"))).layers] == ["acme.mine"]
    install(str(wheel(index, code=source(id="acme.released"))))
    assert "acme.released" in reload_plugins().layers
    file.write_text("raise SystemExit('no licence')")
    for target, cause in (file, "no licence"), ("absent", "Plugins: cnnstudio"):
        with pytest.raises(StudioError, match=cause):
            offers_of(str(target))


def test_load_plugins_makes_an_installed_module_importable(index):
    install(str(wheel(index)))
    program = (
        "import cnnstudio; layers = cnnstudio.load_plugins(); "
        "from acme import Mine; assert layers['acme.mine'] is Mine"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
