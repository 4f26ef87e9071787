"""Follows a tutorial from its own words, as a reader does.

In a numbered step, each phrase of `PHRASES` is done with real events, and whatever stands in
“curly quotes” must then be on the screen. A control is named in bold, and a bold name that no
phrase explains is an error. Between the steps, blocks of code are run.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit, QScrollArea

from cnnstudio.cli import main
from cnnstudio.gui.form import Field
from cnnstudio.gui.start_page import StartPage
from support.driver import LEFT

TUTORIALS = Path(__file__).parents[2] / "docs" / "tutorials"
BOLD, CODE, QUOTED = r"\*\*([^*]+)\*\*", r"`([^`]+)`", r"“([^”]+)”"
PHRASES = {
    "double_click": rf"double-click {BOLD}",
    "click": rf"click {BOLD}",
    "select": rf"select {BOLD}",
    "press": rf"press {BOLD}",
    "tick": rf"tick {BOLD}",
    "fill_in": rf"set {BOLD} to {CODE}",
    "choose": rf"choose {BOLD}(?:, and name the file {CODE})?",
    "open_tab": rf"open the {BOLD} tab",
    "open_example": rf"open the example {CODE}",
    "append": r"drag (\*\*[^.]+\*\*) from the palette to the end of the chain",
    "drop": rf"drop {CODE} on the (window|tab)",
    "draw_seven": r"draw a 7",
    "await_run": r"until the run ends",
    "see": QUOTED,
}
_PHRASE = re.compile("|".join(f"(?P<{name}>{form})" for name, form in PHRASES.items()), re.I)
_PART = re.compile(r"^```(\w+)\n(.*?)^```|^(\S.*?)(?=\n\d+\. |\n\n|\Z)", re.M | re.S)
# What a screen reader calls a box, where that differs from the words beside it.
_LABELS = {"the right answer": "the right output", "rate": "learning rate", "flash": "weights"}


class Reader:
    def __init__(self, user, capsys):
        self.user, self.window, self.capsys = user, user.window, capsys
        self.printed = []  # by each block of code

    def follow(self, name):
        """The whole page, in the current folder."""
        page = (TUTORIALS / f"{name}.md").read_text("utf-8")
        prose = ""
        for language, code, words in _PART.findall(page):
            if language:
                self._run(language, code, prose)
            elif re.match(r"\d+\. ", prose := " ".join(words.split())):
                self.do(prose)

    def do(self, step):
        assert "**" not in _PHRASE.sub("", step), f"No phrase explains a control in: {step}"
        for found in _PHRASE.finditer(step):
            arguments = re.fullmatch(PHRASES[found.lastgroup], found[0], re.I).groups()
            try:
                getattr(self, found.lastgroup)(*arguments)
            except Exception as error:
                error.add_note(f"At '{found[0]}' in: {step}")
                raise

    def _run(self, language, code, prose):
        """The paragraph before the code names its file, or quotes what it prints."""
        self.capsys.readouterr()
        if language == "python":
            exec(code, {})
        elif language == "c":
            Path(re.search(rf"as {CODE}", prose)[1]).write_text(code, "utf-8")
        elif language == "sh":
            for program, *arguments in map(shlex.split, code.splitlines()):
                if arguments[0:1] == ["report"]:  # it makes a Qt application of its own
                    subprocess.run([sys.executable, "-m", program, *arguments], check=True)
                elif program == "cnnstudio":
                    assert main(arguments) == 0, self.capsys.readouterr().err
                elif shutil.which(program):
                    print(subprocess.check_output([program, *arguments], text=True))
                else:
                    pytest.skip(f"needs {program}")
        self.printed.append(printed := self.capsys.readouterr().out)
        assert all(text in printed for text in re.findall(QUOTED, prose)), printed

    def _visible(self, kind):
        front = self.user.reading_dialog() or self.window
        return [widget for widget in front.findChildren(kind) if widget.isVisible()]

    def _reach(self, widget):
        for area in self._visible(QScrollArea):
            if area.isAncestorOf(widget):
                area.ensureWidgetVisible(widget)
        self.user.settle()
        return widget

    def _field(self, name):
        fields = self._visible(Field)
        return next(
            (self._reach(f) for f in fields if f.option.name == name.replace(" ", "_")), None
        )

    def see(self, text):
        self.user.settle()
        shown = [label.text() for label in self._visible(QLabel)] + self.user.words()
        assert any(text in words for words in shown), shown

    def click(self, name):
        buttons = [b for b in self._visible(QAbstractButton) if b.text().replace("&", "") == name]
        assert buttons or name in self.user.words(), f"Nothing to click is called {name}."
        if self.user.reading_dialog():
            QTest.mouseClick(buttons[0], LEFT)
            self.user.activate()
            self.user.settle()
        elif name in self.user.words():  # what is drawn on the canvas comes first
            spots = {spot.name for spot in self.user.canvas.sheet.spots}
            self.user.click(self.user.spot(name if name in spots else "fix"))
        else:
            self.user.click(buttons[0])

    def double_click(self, block):
        self.user.double_click(self.user.card(block))
        assert self.user.close_up.isVisible()

    def select(self, block):
        self.user.click(self.user.card(block))

    def press(self, keys):
        self.user.keys(keys)

    def tick(self, name):
        self.user.click(self.user.on(box := self._field(name).tick, QPoint(7, 7)))
        assert box.isChecked()

    def fill_in(self, name, text):
        if field := self._field(name):
            if field.box.isHidden():  # the list's last entry lets one type
                self.user.choose(field.menu, field.menu.itemText(field.menu.count() - 1))
            return self.user.enter(field.box, text)
        name = _LABELS.get(name, name).lower()
        [box] = [b for b in self._visible(QLineEdit) if name in b.accessibleName().lower()]
        return self.user.enter(box, text)

    def choose(self, path, file):
        menu = self.window.menuBar()
        if file:
            self.user.answer(Path(file).absolute())
        for name in path.split(" ▸ "):
            [action] = [a for a in menu.actions() if _title(a) == name]
            opened = action.menu()
            with self.user.qtbot.waitSignal(opened.aboutToShow if opened else action.triggered):
                QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
            menu = opened
        self.user.qtbot.wait(100)  # another text size moves the parts after a moment
        self.user.activate()
        self.user.settle()
        assert not file or Path(file).is_file()

    def open_tab(self, name):
        [panel] = [panel for panel, tab in self.window.parts.tabs.items() if tab.text() == name]
        self.user.turn_to(panel)

    def open_example(self, name):
        self.click("Examples")
        self.user.qtbot.waitUntil(lambda: isinstance(QApplication.activeModalWidget(), StartPage))
        cards = QApplication.activeModalWidget().cards
        [item] = cards.findItems(name, Qt.MatchFlag.MatchExactly)
        QTest.mouseClick(cards.viewport(), LEFT, pos=cards.visualItemRect(item).center())
        self.user.qtbot.waitUntil(lambda: self.user.session.project.name == name, timeout=30_000)
        self.user.activate()
        self.user.settle()

    def append(self, names):
        for name in re.findall(BOLD, names):
            self.user.drag(self.user.layer(name), self.user.gap(len(self.user.names)))
            assert self.user.names[-1] == name

    def drop(self, file, place):
        on = self.window.parts.panel if place == "tab" else None
        self.user.drop(Path(file).absolute(), on=on)

    def draw_seven(self):
        corners = [(7, 7), (7, 20), (23, 12)]
        self.user.drag(*(self.user.cell("Input", 0, *corner) for corner in corners))

    def await_run(self):
        trainer, project = self.window.controls.trainer, self.user.session.project
        self.user.qtbot.waitUntil(
            lambda: bool(project.runs) and not trainer.is_running, timeout=100_000
        )
        self.user.settle()


def _title(action):
    """Without its accelerator, its dots, or the description after a colon."""
    return action.text().replace("&", "").rstrip("…").partition(":")[0]
