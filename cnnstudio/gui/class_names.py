"""Naming the network's outputs."""

from dataclasses import replace

from PySide6.QtWidgets import QInputDialog, QWidget

from cnnstudio.gui.session import Session


def ask_class_names(session: Session, parent: QWidget) -> None:
    names = list(session.network.class_names)
    if not (count := len(names)):
        session.refused.emit("Classes need a chain that ends in a list of scores.")
        return
    question = f"One name a line, for each of the {count:,} outputs:"
    while True:
        text, is_given = QInputDialog.getMultiLineText(
            parent, "Classes", question, "\n".join(names)
        )
        names = [name for line in text.splitlines() if (name := line.strip())]
        if not is_given or len(names) == count:
            break
        question = f"That was {len(names):,} names, but there are {count:,} outputs:"
    if is_given:
        session.edit("class names", lambda network: replace(network, classes=tuple(names)))
