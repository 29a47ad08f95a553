import pytest

from mime_collect import MimeError
from mime_collect.capture.rig import Rig
from mime_collect.runtime.yaml_file import read_yaml


@pytest.mark.parametrize(
    "text", ["table: {[y: 1, 2]}", "%YAML 1.9\n---\nrate_hz: 30", 'rate_hz: "\\UFFFFFFF0"']
)
def test_what_the_parser_trips_over_is_refused_by_the_files_name(tmp_path, text):
    (tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(MimeError, match=r"rig\.yaml"):
        read_yaml(tmp_path / "rig.yaml", Rig)
