import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ci_accessor.data.texts import Texts


def written(words):
    texts = Texts.same(len(words), None)
    for place, word in enumerate(words):
        if word is not None:
            texts[place] = word
    return texts


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)), min_size=1, max_size=3))
def test_texts_survive_more_words_than_a_byte_can_number(spans):
    parts = [[None, *map(str, range(first, first + count))] for first, count in spans]
    expected = [word for part in parts for word in part]
    assert Texts.combine(list(map(written, parts))).to_arrow().to_pylist() == expected

    placed, stops = Texts.same(len(expected), None), np.cumsum([len(part) for part in parts])
    for part, stop in zip(parts, stops, strict=True):
        placed[stop - len(part) : stop] = written(part)
    assert placed.to_arrow().to_pylist() == expected
