"""Columns of a few recurring texts, such as methods and notes, and tables that mix them with numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import Column
from ci_accessor.kernels.segments import CHUNK_ROWS, Array, dense, split

Join: TypeAlias = Callable[[list[Array]], Array]


@dataclass(slots=True)
class Texts:
    """A text or None for each row. `words` numbers the distinct ones in order, and only ever grows."""

    codes: Array
    words: dict[str | None, int]

    @classmethod
    def same(cls, count: int, text: str | None) -> Texts:
        return cls(np.zeros(count, np.uint8), {text: 0})

    @classmethod
    def combine(cls, parts: Sequence[Texts], join: Join = np.concatenate) -> Texts:
        texts = cls(parts[0].codes, dict(parts[0].words))
        return cls(join([texts._codes_of(part) for part in parts]), texts.words)

    def __setitem__(self, where: Array | slice | int, texts: Texts | str) -> None:
        codes = self._codes_of(texts) if isinstance(texts, Texts) else self.words.setdefault(texts, len(self.words))
        if len(self.words) > 256:
            self.codes = self.codes.astype(np.uint32, copy=False)
        self.codes[where] = codes

    def _codes_of(self, other: Texts) -> Array:
        codes = [self.words.setdefault(word, len(self.words)) for word in other.words]
        if codes == list(other.words.values()):
            return other.codes
        return np.array(codes, np.min_scalar_type(len(self.words))).take(other.codes)

    def where(self, condition: Array, others: Texts) -> Texts:
        return Texts.combine([self, others], lambda codes: np.where(condition, *codes))

    def formatted(self, template: str) -> Texts:
        return Texts(self.codes, {word and template.format(word): code for word, code in self.words.items()})

    def add(self, where: Array, texts: Texts | str, *, last: bool = False) -> None:
        """Put a text before or after those of these rows, unless they hold it already."""
        if isinstance(texts, Texts):
            for text, code in list(texts.words.items()):
                if text is not None:
                    self.add(where & (texts.codes == code), text)
            return
        words, codes = list(self.words), self.codes.copy()
        for code in dense(codes[where])[0].tolist():
            if (held := words[code]) is None or texts not in held:
                self[where & (codes == code)] = (
                    texts if held is None else f"{held}; {texts}" if last else f"{texts}; {held}"
                )

    def mentions(self, part: str) -> Array:
        return np.array([word is not None and part in word for word in self.words])[self.codes]

    def is_none(self) -> Array:
        missing: Array = self.codes == self.words.get(None, -1)
        return missing

    def item(self) -> Any:
        return list(self.words)[self.codes.item()]

    def to_arrow(self) -> Column:
        words = list(self.words)
        if len(self.codes) < 200:  # Done before Arrow's `take` has found its kernel.
            return pa.array([words[code] for code in self.codes.tolist()], pa.large_string())
        # In chunks, since `take` grows its buffer by doubling.
        codes = pa.chunked_array([self.codes[rows] for rows in split(len(self.codes), CHUNK_ROWS)])
        return pa.array(words, pa.large_string()).take(codes)


def join_fields(parts: Sequence[Mapping[Any, Any]], join: Join = np.concatenate) -> dict[Any, Any]:
    """One table from several that have the same fields."""
    fields = {name: [part[name] for part in parts] for name in parts[0]}
    return {name: Texts.combine(own, join) if isinstance(own[0], Texts) else join(own) for name, own in fields.items()}


def interleave(arrays: list[Array]) -> Array:
    """The first of each, then the second of each, and so on."""
    return np.stack(arrays, axis=1).ravel()
