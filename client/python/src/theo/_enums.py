"""The API's enums as lower-case words: LINEAR_METHOD_BICG is "bicg"."""

from typing import Any


def words(enum: Any) -> dict[str, Any]:
    """The code of each word that a caller may give."""
    return {word(enum, code): code for code in enum.values() if code}


def word(enum: Any, code: int) -> str:
    """A code that only a later version of the API knows is named by its number."""
    if code not in enum.values():
        return f"code_{code}"
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return str(enum.Name(code)).removeprefix(prefix).lower()


def code(enum: Any, name: str, word: object) -> Any:
    """None leaves the choice to the daemon. `name` is that of the input, for the error."""
    if word is None:
        return 0
    for known, number in words(enum).items():
        if _letters(known) == _letters(str(word)):
            return number
    raise ValueError(f"{name} must be one of {list(words(enum))}, not {word!r}")


def _letters(word: str) -> str:
    """As in `theo`, case and punctuation do not count."""
    return "".join(filter(str.isalnum, word)).lower()
