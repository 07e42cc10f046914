"""The API's enums as lower-case words: LINEAR_METHOD_BICG is "bicg"."""

from typing import Any


def words(enum: Any) -> dict[str, Any]:
    """The code of each word. Every enum begins with PREFIX_UNSPECIFIED, which has none."""
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return {name.removeprefix(prefix).lower(): code for name, code in enum.items() if code}


def word(enum: Any, code: int) -> str:
    """A code that only a later version of the API knows is named by its number."""
    return next((word for word, known in words(enum).items() if known == code), f"code_{code}")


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
