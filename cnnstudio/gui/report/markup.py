"""HTML and SVG, built as a tree, so that no text can turn into markup."""

import base64
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

from cnnstudio.core.arrays import printable

Part = Element | str | None


def tag(name: str, /, *parts: Part, **attributes: object) -> Element:
    """'p.faint' is a p of the class faint. An underscore in an attribute's name is a hyphen."""
    kind, *classes = name.split(".")
    made = Element(kind, {k.replace("_", "-"): printable(str(v)) for k, v in attributes.items()})
    if classes:
        made.set("class", " ".join(classes))
    for part in parts:
        if isinstance(part, Element):
            made.append(part)
        elif part:
            text = "\n".join(map(printable, part.split("\n")))
            if len(made):
                made[-1].tail = (made[-1].tail or "") + text
            else:
                made.text = (made.text or "") + text
    return made


def row(cells: Sequence[Part], left: int, kind: str = "td", name: str = "tr") -> Element:
    """The first `left` cells are words, and the others figures."""
    return tag(name, *(tag(kind + ".figure" * (i >= left), cell) for i, cell in enumerate(cells)))


def table(headings: Sequence[str], rows: Iterable[Element], left: int) -> Element:
    return tag("table.list", tag("thead", row(headings, left, "th")), tag("tbody", *rows))


def image(png: bytes, about: str, **attributes: object) -> Element:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    (made := tag("img", alt=about, **attributes)).set("src", source)
    return made


def document(title: str, style: str, *body: Part) -> bytes:
    # The browser too is told to run nothing and to fetch nothing.
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", style),
    )
    page = tag("html", head, tag("body", *body), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n".encode()
