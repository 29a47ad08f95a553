import os
from pathlib import Path

import pytest
from hypothesis import settings

from mime_collect import Dataset

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if "ros" in item.fixturenames:
        item.add_marker("live")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MIME_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MIME_TEST_DATA does not name a folder of real recordings")
    return Path(folder)


@pytest.fixture
def dataset(tmp_path):
    return Dataset.create(tmp_path / "data set é")


@pytest.fixture
def ros(tmp_path):
    from tests.support.ros import RosSandbox

    with RosSandbox(tmp_path) as sandbox:
        yield sandbox
