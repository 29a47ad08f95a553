import pytest

from tests.support.stored_files import STORED, STORED_PARSERS


@pytest.mark.parametrize("kind", STORED)
def test_no_command_crashes_on_a_record_that_is_cut_short_and_verify_fails(kind, tmp_path):
    parser = STORED_PARSERS[kind]
    refusals = parser.read(tmp_path, parser.sample(tmp_path)[:100])
    assert "verify" in refusals
