"""Installing, removing and switching off plugins."""

import threading
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFileDialog,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from cnnstudio.core.errors import explain
from cnnstudio.gui import theme
from cnnstudio.gui.dialogs import reporting
from cnnstudio.gui.plugins import Plugins
from cnnstudio.gui.widgets import FAINT, STRETCH, button, column, describe, label, row, tip
from cnnstudio.gui.worker import Worker
from cnnstudio.registry.catalogue import Plugin, catalogue, is_builtins_only
from cnnstudio.registry.install import install
from cnnstudio.registry.store import remove, set_enabled

_WARNING = (
    "A plugin is code that runs with your rights: it can read and change your files. "
    "Install only those whose authors you trust."
)
_STARTED_WITHOUT = "CNN Studio was started with --no-plugins, so only the built-in blocks load."


class PluginsDialog(QDialog):
    _progressed = Signal(object)

    def __init__(self, plugins: Plugins, parent: QWidget) -> None:
        super().__init__(parent)
        self.plugins = plugins
        self._listed: list[Plugin] = []
        self._cancel = threading.Event()
        self._worker = Worker(self)
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Plugins")
        self.list.setHeaderLabels(["Plugin", "Version", "From", "Offers"])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Fixed)
        self.remove = button("Remove", self._remove, "Remove the selected plugin")
        self.target = QLineEdit(placeholderText="Package name, wheel, folder, git URL or .py file")
        self.target.setAccessibleName("What to install")
        self.editable = QCheckBox("Reload on save")
        describe(self.editable, "Reload on save", "For authors: use the source in place.")
        self.install = button("Install", self._install, "Install it, or upgrade it")
        self.cancel = button("Cancel", self._stop, "Stop installing")
        self.progress = QProgressBar(maximum=0)
        self.status = label(_STARTED_WITHOUT if is_builtins_only() else "", wrap=True)
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=2000)
        self.log.setAccessibleName("Details")
        browse = button("File…", self._pick_file), button("Folder…", self._pick_folder)
        layout = column(
            self.list,
            row(label("Untick a plugin to switch it off.", FAINT), STRETCH, self.remove),
            label(_WARNING, bold=True, wrap=True),
            row(self.target, *browse),
            row(self.editable, self.progress, STRETCH, self.cancel, self.install),
            self.status,
            self.log,
            row(STRETCH, button("Close", self.reject)),
            margin=10,
        )
        self.setLayout(layout)
        self.setWindowTitle("Plugins")
        self.resize(720, 540)
        self.target.returnPressed.connect(self._install)
        self.list.itemChanged.connect(self._switch, Qt.ConnectionType.QueuedConnection)
        self.list.currentItemChanged.connect(self._show_selected)
        self._progressed.connect(self._log)
        self._worker.finished.connect(self._installed)
        self._worker.failed.connect(self._failed)
        plugins.reloaded.connect(self._refill)
        self._refill()
        self.target.setFocus()

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy

    def reject(self) -> None:
        self._stop()
        super().reject()

    def shut_down(self) -> None:
        self._stop()
        self._worker.close()

    def _selected(self) -> Plugin | None:
        index = self.list.currentIndex().row()
        return self._listed[index] if 0 <= index < len(self._listed) else None

    def _refill(self) -> None:
        self._listed = list(catalogue().plugins)
        with QSignalBlocker(self.list):
            self.list.clear()
            for plugin in self._listed:
                offers = plugin.error or plugin.offers
                item = QTreeWidgetItem(
                    self.list, [plugin.name, plugin.version, plugin.origin, offers]
                )
                item.setToolTip(3, tip(offers))
                if plugin.error:
                    item.setForeground(3, theme.current().danger)
                if plugin.origin != "built-in":
                    states = Qt.CheckState.Unchecked, Qt.CheckState.Checked
                    item.setCheckState(0, states[plugin.enabled])
        # Qt's own measure leaves too little room for the styled tick box, and cuts the name.
        self.list.setColumnWidth(0, self.list.sizeHintForColumn(0) + self.fontMetrics().height())
        self._show_buttons()

    def _show_buttons(self) -> None:
        plugin, is_idle = self._selected(), not self.is_busy
        is_ours = plugin is not None and plugin.origin in ("installed", "editable")
        self.remove.setEnabled(is_idle and is_ours)
        self.install.setEnabled(is_idle)
        self.cancel.setVisible(not is_idle)
        self.progress.setVisible(not is_idle)

    def _show_selected(self) -> None:
        self._show_buttons()
        if (plugin := self._selected()) and not self.is_busy:
            self.log.setPlainText(f"{plugin.error}\n\n{plugin.details}".strip())

    def _switch(self) -> None:
        items = map(self.list.topLevelItem, range(len(self._listed)))
        with reporting(self):
            for plugin, item in zip(self._listed, items, strict=True):
                if item and plugin.origin != "built-in":
                    ticked = item.checkState(0) == Qt.CheckState.Checked
                    if ticked != plugin.enabled:
                        set_enabled(plugin.name, ticked)
        self.plugins.reload()

    def _remove(self) -> None:
        if plugin := self._selected():
            with reporting(self):
                remove(plugin.name)
                self.status.setText(f"Removed {plugin.name}. Networks keep its blocks' weights.")
            self.plugins.reload()

    def _pick_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Plugin", "", "Plugins (*.py *.whl *.tar.gz)")
        self.target.setText(path or self.target.text())

    def _pick_folder(self) -> None:
        self.target.setText(QFileDialog.getExistingDirectory(self, "Plugin") or self.target.text())

    def _install(self) -> None:
        target = self.target.text().strip()
        if not target or self.is_busy:
            return
        self._cancel = threading.Event()
        self.log.clear()
        self.status.setText(f"Installing {target}…")
        job = partial(install, target, editable=self.editable.isChecked(), cancel=self._cancel)
        self._worker.submit(partial(job, progress=self._progressed.emit))
        self._show_buttons()

    def _stop(self) -> None:
        self._cancel.set()

    def _log(self, line: str) -> None:
        self.log.appendPlainText(line.rstrip())

    def _installed(self, name: str) -> None:
        self.plugins.reload()
        plugin = next((each for each in self._listed if each.name == name), None)
        if plugin and plugin.layers:
            self.status.setText(f"Installed {name}. In the palette: {', '.join(plugin.layers)}.")
        elif plugin and name in catalogue().hooks:
            offers = f" It offers {plugin.offers}." if plugin.offers else ""
            self.status.setText(f"Installed {name}.{offers}")
        else:
            self.status.setText(
                f"Installed {name}, but it is not loaded. {plugin.error if plugin else ''}"
            )

    def _failed(self, error: BaseException) -> None:
        self.status.setText(explain(error))
        self._show_buttons()
