"""Seeded mangling of each parser's input. `tests/fuzz.py` searches for longer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mime_collect import MimeError
from tests.support.parsers import PARSERS

JUNK = st.binary(max_size=4) | st.text(",;.:\"'{[\n\r\t-e19 é", max_size=4).map(str.encode)


@pytest.fixture(scope="module", params=PARSERS)
def case(request, tmp_path_factory):
    parser = PARSERS[request.param]
    sample = parser.sample(tmp_path_factory.mktemp("sample"))
    parser.read(tmp_path_factory.mktemp("sound"), sample)
    return parser, sample


@given(st.randoms(use_true_random=True), st.lists(JUNK, min_size=1, max_size=3))
def test_mangled_input_is_read_or_refused_with_a_message(case, tmp_path_factory, rng, junk):
    parser, content, refusal = case[0], bytearray(case[1]), None
    for piece in junk:
        start = rng.randrange(len(content))
        content[start : start + (len(piece) or 1)] = piece
    try:
        parser.read(tmp_path_factory.mktemp("mangled"), bytes(content))
    except MimeError as error:
        refusal = str(error)
    assert refusal is None or len(refusal.splitlines()) in (1, 2)
