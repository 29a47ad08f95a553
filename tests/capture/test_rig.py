import pytest

from mime_collect import MimeError
from mime_collect.capture.rig import load_rig, shipped_rigs
from tests.support.messages import RIG, RIG_TEXT


@pytest.mark.parametrize("name", shipped_rigs())
def test_shipped_rigs_record_intrinsics_beside_the_images(name):
    topics = {source.stream: source.topic for source in load_rig(name).sources()}
    assert topics["head/info"] == topics["head/color"].rsplit("/", 1)[0] + "/camera_info"


@pytest.mark.parametrize(
    "content",
    [
        RIG_TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        RIG_TEXT.encode("utf-16"),
        RIG_TEXT.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        b"---\nrate_hz: '30'\nrobot:\ncameras:\n    head:  # Kinect\n"
        b"        color: head/color\n        depth: /head/depth/\n        info:\n",
    ],
)
def test_a_rig_as_people_save_it(tmp_path, content):
    (tmp_path / "rig.yaml").write_bytes(content)
    assert load_rig(tmp_path / "rig.yaml").model_dump() == RIG.model_dump()


def test_a_serial_number_keeps_its_zeros(tmp_path):
    (tmp_path / "rig.yaml").write_text("cameras: {wrist: {color: /c, serial: 012345670}}")
    assert load_rig(tmp_path / "rig.yaml").cameras["wrist"].serial == "012345670"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cameras:\n  head: {colour: /c}", "head: unknown key 'colour'; did you mean 'color'"),
        ("cameras:\n\thead: {color: /c}", "line 2.*tab"),
        ("cameras:\n  head: {color: /a}\n  head: {color: /b}", "line 3.*duplicate"),
        ("cameras:\n  ../up: {color: /c}", "cannot name a camera"),
        ("cameras:\n  head: {color: /a b}", "not a ROS topic"),
        ("rate_hz: 29,97\n" + RIG_TEXT, "rate_hz.*number"),
        ("", "lists no cameras"),
        ("[" * 5000, "not readable|line 1"),
        ("#" * 70000, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_rig_names_the_cause(tmp_path, text, message):
    (tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(MimeError, match=message):
        load_rig(tmp_path / "rig.yaml")
