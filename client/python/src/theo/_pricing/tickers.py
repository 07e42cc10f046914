"""Which underlying a row is on. tests/data/rules/underlyings.csv ties C++ to it."""

import re
from typing import Any

from theo._pricing.table import Table

_START = re.compile(r"(?:[A-Z]+:)?\W*([A-Z]+|\d+)(?:[./-]([AB])(?![A-Z]))?")
_KEYS = ("underlyingsymbol", "ticker", "root", "symbol", "chainsymbol", "financialinstrument")
_OCC_SYMBOL = re.compile(r"[A-Z] *\d{6}[CP]\d")


def ticker_of(name: object) -> str:
    """What a root, a whole symbol or a description starts with. It may be empty."""
    found = _START.match(str(name).upper())
    ticker = ".".join(filter(None, found.groups())) if found else ""
    return "SPX" if ticker == "GSPC" else ticker


def names_in(table: Table) -> Any:
    """The underlyings, or else a frame's column of tickers or symbols."""
    if "underlying" in table.inputs or table.frame is None or table.frame.empty:
        return table.inputs.get("underlying", "")
    for label, column in table.frame.items():
        key = re.sub("[^a-z]", "", str(label).lower())
        if key in _KEYS or _OCC_SYMBOL.search(str(column.iloc[0])):
            return column
    return ""
