"""Reading lists from text, without QGIS."""

import numpy as np

from shiftfit.core.lists.reader import read_pairs
from shiftfit.core.lists.splitting import read_sheet
from tools.session import ROOT

CASES = ROOT / "test" / "cases"


def case(name):
    return (CASES / name).read_bytes()


def read(*texts, columns=None, name="list.txt", encoding=None, **keywords):
    data = [text if isinstance(text, bytes) else text.encode() for text in texts]
    return read_pairs([read_sheet(name, each, encoding) for each in data], columns, **keywords)


def table(pairs):
    return np.vstack([pairs.source, pairs.target]).T
