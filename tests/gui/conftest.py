import gc
import sys

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication

from cnnstudio import Network, save
from cnnstudio.gui.app import dress
from cnnstudio.gui.main_window import MainWindow
from cnnstudio.registry.catalogue import reload_plugins
from support.devices import SoundServer
from support.driver import Driver


@pytest.fixture
def studio(qapp, qtbot, tmp_path):
    """Opens a real window on an example's name or on a network, and gives its driver."""
    windows = []
    gc.disable()  # as in the app, Qt's objects are freed on this thread alone
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    dress(qapp)

    def start(model=None, activate=True):
        if isinstance(model, Network):
            save(model, path := tmp_path / f"given{len(windows)}.cnn")
            model = str(path)
        window = MainWindow(model)
        windows.append(window)
        window.setGeometry(0, 0, 1280, 720)
        with qtbot.waitExposed(window):
            window.show()
        driver = Driver(window, qtbot)
        if activate:
            driver.activate()
        driver.settle()
        return driver

    yield start
    for window in windows:
        window.documents.may_discard = lambda: True
        window.close()
        window.deleteLater()
    QApplication.clipboard().clear()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()


@pytest.fixture
def forget_plugins(monkeypatch, tmp_path):
    yield
    monkeypatch.setenv("CNNSTUDIO_HOME", str(tmp_path / "empty"))
    reload_plugins()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A sound server. Qt connects once in a process, also for video, so it lasts as long."""
    if sys.platform != "linux":
        yield None
        return
    server = SoundServer(tmp_path_factory.mktemp("sound"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.for_qt.items():
            patch.setenv(name, value)
        yield server
    server.close()
