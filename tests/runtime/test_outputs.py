import errno
import socket
import subprocess
import sys

import pytest

from mime_collect.runtime import outputs
from mime_collect.runtime.outputs import new_output

DIES_WRITING = """
import os, pathlib, sys
from mime_collect.runtime.outputs import new_output
with new_output(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os._exit(1)
"""


def write(path):
    with new_output(path) as draft:
        draft.write_text("whole")


def test_what_a_kill_left_is_cleared_by_the_next_output_of_that_computer(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-c", DIES_WRITING, tmp_path / "killed"])
    (leftover,) = tmp_path.glob("*/killed")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "another")
        write(tmp_path / "theirs")
    assert leftover.exists()
    write(tmp_path / "ours")
    assert {path.name for path in tmp_path.iterdir()} == {"theirs", "ours"}


@pytest.mark.parametrize("disk_locks", [True, False])
def test_an_output_that_is_under_way_is_left_alone(tmp_path, monkeypatch, disk_locks):
    def refuse(_):
        raise OSError(errno.ENOLCK, "no locks")

    if not disk_locks:
        monkeypatch.setattr(outputs, "try_lock", refuse)
    with new_output(tmp_path / "slow") as draft:
        draft.write_text("whole")
        write(tmp_path / "quick")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole", "whole"]
