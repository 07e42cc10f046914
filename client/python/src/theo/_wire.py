"""Packed columns to and from protobuf's wire format, at the speed of a memory copy.

The generated classes turn each element into a Python object. Here only the small fields go
through them; as messages merge when their bytes are joined, columns can be added and taken apart.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import DecodeError, Message
from numpy.typing import NDArray

Buffer = bytes | memoryview
M = TypeVar("M", bound=Message)

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


def nested(message: type[Message], name: str, pieces: Sequence[Buffer]) -> list[Buffer]:
    """The pieces of the length-delimited field `name` of `message`."""
    tag = message.DESCRIPTOR.fields_by_name[name].number << 3 | _DELIMITED
    return [_varint(tag) + _varint(sum(map(len, pieces))), *pieces]


def packed(message: type[Message], name: str, column: NDArray[Any]) -> list[Buffer]:
    """`column` holds numbers of the field's fixed width, or varints as bytes."""
    little = np.ascontiguousarray(column, column.dtype.newbyteorder("<"))
    return nested(message, name, [little.reshape(-1).view(np.uint8).data])


def varints(values: NDArray[np.integer[Any]]) -> NDArray[np.uint8]:
    """Values from 0 to 2**32 - 1: seven bits to a byte, whose top bit says that more follow."""
    shifted = values.astype(np.uint32)[:, None] >> np.arange(0, 35, 7, dtype=np.uint32)
    needed = shifted > 0
    needed[:, 0] = True
    data = (shifted & 0x7F | (shifted > 0x7F) * np.uint32(0x80))[needed]
    return np.asarray(data, np.uint8)


def split(message: type[M], data: Buffer, *names: str) -> tuple[M, dict[str, list[memoryview]]]:
    """Parses `data` but for the length-delimited fields `names`, whose bytes come back as views."""
    by_number = {message.DESCRIPTOR.fields_by_name[name].number: name for name in names}
    taken: dict[str, list[memoryview]] = {name: [] for name in names}
    rest = []
    view = memoryview(data)
    end = 0
    while end < len(view):
        start = end
        tag, body = _read_varint(view, start)
        body, end = _extent(view, tag & 7, body)
        if tag >> 3 not in by_number:
            rest.append(view[start:end])
        elif tag & 7 == _DELIMITED:
            taken[by_number[tag >> 3]].append(view[body:end])
        else:
            raise DecodeError(f"{by_number[tag >> 3]} is not packed")
    return message.FromString(b"".join(rest)), taken


def join(pieces: Sequence[memoryview]) -> Buffer:
    return pieces[0] if len(pieces) == 1 else b"".join(pieces)


def doubles(pieces: Sequence[memoryview]) -> NDArray[np.float64]:
    return np.frombuffer(join(pieces), "<f8")


def enums(pieces: Sequence[memoryview]) -> NDArray[np.uint8]:
    """A value of 128 or more, which only a later version of the API could send, reads as 0."""
    data = np.frombuffer(join(pieces), np.uint8)
    last = data < 0x80
    if last.all():
        return data
    alone = np.concatenate(([True], last[:-1]))
    return np.where(alone, data, 0).astype(np.uint8)[last]


def _varint(value: int) -> bytes:
    data = bytearray()
    while value >= 0x80:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    data.append(value)
    return bytes(data)


def _read_varint(view: memoryview, start: int) -> tuple[int, int]:
    """Returns the value and where it ends."""
    value = 0
    for i, byte in enumerate(view[start : start + 10]):
        value |= (byte & 0x7F) << 7 * i
        if byte < 0x80:
            return value, start + i + 1
    raise DecodeError("a varint is cut short")


def _extent(view: memoryview, wire_type: int, start: int) -> tuple[int, int]:
    """Where the value of a field begins and ends."""
    if wire_type == _VARINT:
        return start, _read_varint(view, start)[1]
    if wire_type == _DELIMITED:
        size, start = _read_varint(view, start)
    elif wire_type in (_FIXED64, _FIXED32):
        size = 8 if wire_type == _FIXED64 else 4
    else:
        raise DecodeError(f"unknown wire type {wire_type}")
    if start + size > len(view):
        raise DecodeError("a field is cut short")
    return start, start + size
