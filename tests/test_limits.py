"""Input past a stated limit is refused by the real command, in 500 MB."""

import os
import resource
import struct
import zlib

import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image

from mime_collect.exchange.exporters.mp4 import write_mp4
from tests.support.messages import RIG_TEXT, session, write_bag
from tests.support.parsers import csv_sample, published_sample
from tests.support.recordings import write_db3, write_mcap
from tests.support.takes import mime

HEADINGS, ROW = csv_sample(None).decode().splitlines(keepends=True)[:2]
ECHO_HEADINGS = (
    "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.name0,field.position0\n"
)
ECHO_ROW = "1700000000000000000,1,1700000000000000000,,left_s0,0.1\n"
CAMERAS = "".join(f"  c{n}: {{color: /c{n}}}\n" for n in range(13))
VAST_IMAGE = Image(None, 60000, 60000, "rgb8", 0, 180000, b"x")


def png_of_zeros(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**6)))


def bag_with(message, at=0, name="a.bag", write=write_bag):
    """As its only colour message, since one bad message among good ones is merely dropped."""
    others = [event for event in session(0.1) if event[0] != "/head/color"]

    def written(folder):
        write(folder / name, [("/head/color", message, at), *others])
        return folder / name

    return written


def file_with(name, *parts):
    def write(folder):
        with (folder / name).open("w") as file:
            for text, repeats in parts:
                file.write(text * repeats)
        return folder / name if name != "rig.yaml" else write_bag(folder / "a.bag", session(0.1))

    return write


def wide_video(folder):
    (folder / "1/demo").mkdir(parents=True)
    (folder / "1/demo/joint_angles.txt").write_bytes(published_sample(None))
    write_mp4(folder / "1/demo/rd_kinect_rgb.mp4", [np.zeros((16, 5000, 3), np.uint8)], 30)
    return folder / "1"


ALIASES = "".join(f"  - &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
CASES = {
    "raw image": (bag_with(VAST_IMAGE), "4096 pixels"),
    "large png": (bag_with(CompressedImage(None, "png", png_of_zeros(12000))), "4096 pixels"),
    "vast png": (bag_with(CompressedImage(None, "png", png_of_zeros(60000))), "4096 pixels"),
    "video": (wide_video, "4096 pixels"),
    "long bag": (bag_with(session()[-1][1], 10**6), "limit of 60"),
    "db3 image": (bag_with(VAST_IMAGE, 0, "a.db3", write_db3), "4096 pixels"),
    "long mcap": (bag_with(session()[-1][1], 10**6, "a.mcap", write_mcap), "limit of 60"),
    "many echoed lines": (
        file_with("a.csv", (ECHO_HEADINGS, 1), (ECHO_ROW, 1_000_000)),
        "1,000,000 lines",
    ),
    "many cameras": (file_with("rig.yaml", ("cameras:\n" + CAMERAS, 1)), "at most 12"),
    "long csv": (
        file_with("a.csv", (HEADINGS + ROW, 1), ("9999" + ROW[1:], 500_000)),
        "limit of 3600",
    ),
    "long line": (file_with("a.csv", (HEADINGS, 1), ("1,", 30_000_000)), "10,000 characters"),
    "many lines": (file_with("a.csv", (HEADINGS, 1), (ROW, 1_000_000)), "1,000,000 lines"),
    "large yaml": (file_with("rig.yaml", ("- a\n", 10_000_000)), "64 kB"),
    "deep yaml": (file_with("rig.yaml", ("[", 60_000)), "not readable YAML"),
    "yaml aliases": (file_with("rig.yaml", ("home_rad:\n  - &a0 1\n" + ALIASES, 1)), "home_rad"),
}


@pytest.mark.parametrize("case", CASES)
def test_refusal(tmp_path, dataset, case):
    write, cause = CASES[case]
    (tmp_path / "rig.yaml").write_text(RIG_TEXT)
    result = mime(
        *("import", write(tmp_path), "--dataset", dataset.path, "--rig", tmp_path / "rig.yaml"),
        ok=False,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each thread's buffers would count
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (500 * 10**6,) * 2),
    )
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not len(dataset)
