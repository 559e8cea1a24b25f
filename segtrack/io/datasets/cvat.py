"""CVAT for video, version 1.1: an XML element for each track, with a box for each frame."""

import itertools
import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from segtrack.io.datasets.labels import Classes, Label
from segtrack.tracking.target import Target

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class CvatWriter:
    def __init__(self, file: TextIO, shape: tuple[int, int]) -> None:
        self._file, self._shape, self._classes = file, shape, Classes()
        # Boxes come by frame and go by track. A database with no name sorts them on disk.
        self._boxes = sqlite3.connect("", check_same_thread=False)
        self._boxes.execute("CREATE TABLE boxes (id, frame, class, xml)")
        self._shown: dict[int, Label] = {}
        self.frames = self._last = 0

    def write(self, index: int, targets: Sequence[Target]) -> None:
        shown = {one.target.id: one for one in self._classes.labels(targets, self._shape)}
        # CVAT carries a box on for ever, until one says that it is outside.
        rows = [
            (id, index, label.number, _text(_box(label, index, is_outside=id not in shown)))
            for id, label in (self._shown | shown).items()
        ]
        self._boxes.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?)", rows)
        self._shown, self._last, self.frames = shown, index, self.frames + 1

    def close(self) -> None:
        self._file.writelines(f"{line}\n" for line in self._lines())
        self._boxes.close()

    def _lines(self) -> Iterator[str]:
        yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>'
        yield _text(self._meta())
        # A track's class is the one that it had last, by when the detector had voted most.
        classes = {
            id: kind
            for id, kind, _ in self._boxes.execute(
                "SELECT id, class, max(frame) FROM boxes GROUP BY id"
            )
        }
        rows = self._boxes.execute("SELECT id, xml FROM boxes ORDER BY id, frame")
        for id, boxes in itertools.groupby(rows, key=lambda row: row[0]):
            track = Element(
                "track", id=str(id), label=self._classes.names[classes[id]], source="auto"
            )
            yield _text(track).removesuffix(" />") + ">"
            yield from (xml for _, xml in boxes)
            yield "</track>"
        yield "</annotations>"

    def _meta(self) -> Element:
        meta = Element("meta")
        task = _add(meta, "task", size=self._last + 1, mode="interpolation", overlap=0)
        _fill(task, start_frame=0, stop_frame=self._last)
        labels = _add(task, "labels")
        for name in self._classes.names:
            attributes = _add(_add(labels, "label", name=name, type="rectangle"), "attributes")
            _add(
                attributes,
                "attribute",
                name="name",
                mutable=False,
                input_type="text",
                default_value="",
                values="",
            )
        _add(task, "original_size", width=self._shape[1], height=self._shape[0])
        indent(meta)
        return meta


def _add(parent: Element, tag: str, **children: Any) -> Element:
    return _fill(SubElement(parent, tag), **children)


def _fill(element: Element, **children: Any) -> Element:
    for tag, text in children.items():
        SubElement(element, tag).text = str(text)
    return element


def _box(label: Label, frame: int, is_outside: bool) -> Element:
    x, y, width, height = label.box
    corners = {"xtl": x, "ytl": y, "xbr": x + width, "ybr": y + height}
    flags = {"outside": is_outside, "occluded": label.target.state != "tracked", "keyframe": True}
    box = Element("box", frame=str(frame))
    box.attrib |= {name: str(int(flag)) for name, flag in flags.items()}
    box.attrib |= {name: f"{value:.2f}" for name, value in corners.items()} | {"z_order": "0"}
    if label.target.name:
        SubElement(box, "attribute", name="name").text = label.target.name
    return box


def _text(element: Element) -> str:
    return _NOT_XML.sub("\ufffd", tostring(element, encoding="unicode"))
