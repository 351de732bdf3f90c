"""Which column of a list holds the heights, and the unit that its header gives them."""

from __future__ import annotations

import re
from dataclasses import replace

from ...units import metres_in
from ..layout import Layout, as_columns, placed
from ..question import question
from ..table import Table
from ..vocabulary import meaning

_MEASURED = re.compile(r"[-+−]?[0-9]+[.,][0-9]+ ?[a-zA-Z']*")  # Perhaps with a unit.
_WORD = re.compile(r'[^\s"]+')
_UNIT = re.compile(r"[(\[_]\s*([^()\[\]_]+?)\s*[)\]]?$")


def with_height(table: Table, layout: Layout) -> Layout:
    """The layout with its height. No column that may be one is passed over unasked."""
    if "src_z" in layout.words:
        return layout
    words, after = dict(enumerate(layout.words)), max(layout.places[f"src_{a}"] for a in "xy")
    told = {i: found.what for i, name in enumerate(table.header or ()) if (found := meaning(name))}
    free = [i for i in table.filled if words.get(i, "-") == "-" and told.get(i, "z") == "z"]
    measured = [index for index in free if table.column(index).where(_MEASURED.fullmatch).any()]
    others = [
        index
        for index in free
        if index in measured or (table.is_numeric(index) and (index > after or index in told))
    ]
    if not others:
        return layout
    others.sort(key=lambda index: index not in told)
    layouts = [replace(layout, words=placed({**words, index: "src_z"})) for index in others]
    # Without a header, whole numbers after a measured column are codes.
    if ([i for i in others if i in told] if table.header else measured) == others[:1]:
        return layouts[0]
    cases = [f"{as_columns(each)} if column {i + 1} is" for i, each in zip(others, layouts)]
    cases = [*cases[:3], f"{as_columns(layout)} if none is"]
    raise question(table, "The model shifts heights, and no one column is surely the height", cases)


def height_unit(table: Table, layout: Layout) -> str:
    """The unit that the header gives the heights, as in 'Elevation (ft)'."""
    title = (table.header or [])[layout.places.get("src_z", table.width) :][:1]
    found = _UNIT.search("".join(title))
    return found[1] if found and metres_in(found[1]) else ""


def unit_span(table: Table, layout: Layout) -> tuple[int, int]:
    """Where in the file's text that unit stands."""
    sheet, unit = table.sheet, height_unit(table, layout)
    names = " ".join((table.header or [])[: layout.places["src_z"] + 1])
    # The file may part the header's words by other blanks, separators and quotation marks.
    before, own = (_WORD.findall(text) for text in names.rpartition(unit)[:2])
    end, starts = int(sheet.starts[sheet.firsts[table.header_row]]), []
    for word in map(str.encode, before + own):
        starts.append(sheet.text.index(word, end))
        end = starts[-1] + len(word)
    return starts[len(before)], end
