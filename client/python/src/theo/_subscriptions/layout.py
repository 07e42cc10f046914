"""How the caller gave a chain's contracts, and so how it names them and gets their results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from theo._pricing.market import Expiries
from theo.v1.market_pb2 import ExerciseStyle

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Layout:
    shape: tuple[int, ...]
    frame: pd.DataFrame | None = None
    # Those of the rate, the yield, the slope and the style that were given per option.
    per_option: frozenset[str] = frozenset()
    # The labels of the contracts, if they had any.
    index: pd.Index[Any] | None = None
    expiries: Expiries | None = None
    # Where one was given for all.
    style: ExerciseStyle | None = None

    def places(self, labels: pd.Index[Any] | None = None) -> NDArray[np.intp]:
        """The index in the chain of every contract, or of those with these labels.

        Labels run along the last axis. Contracts that came without any count from 0.
        """
        every = np.arange(int(np.prod(self.shape))).reshape(self.shape or (1,))
        if labels is None:
            return every
        import pandas as pd

        index = pd.RangeIndex(every.shape[-1]) if self.index is None else self.index
        if labels.equals(index):
            return every
        hint = "; pass .to_numpy() to go by position"
        if not (labels.is_unique and index.is_unique):
            raise ValueError(f"the index differs from the chain's, and labels repeat{hint}")
        found = np.asarray(index.get_indexer(labels), np.intp)
        if (found < 0).any():
            unknown = labels[found < 0].tolist()[0]
            raise ValueError(f"no contract of the chain has the label {unknown!r}{hint}")
        return every[..., found]


def spread(name: str, values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """One of `values` for each contract of that shape, in a row."""
    try:
        return np.broadcast_to(values, shape).reshape(-1)
    except ValueError:
        raise ValueError(
            f"{name} has the shape {values.shape}, and the contracts {shape}"
        ) from None
