import re
from pathlib import Path

from mime_collect import quality
from mime_collect.dataset.check_names import CHECK_NAMES


def test_a_task_can_ignore_just_the_checks_that_are_made_and_documented():
    manual = (Path(__file__).parents[2] / "docs/reviewing.md").read_text()
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE))
    assert sorted(re.findall("`(.*?)`", first_cells)) == sorted(CHECK_NAMES)
    source = "".join(file.read_text() for file in Path(quality.__file__).parent.glob("*.py"))
    assert set(re.findall(r'Finding\(\s*"(.*?)"', source)) <= set(CHECK_NAMES)
    assert all(f'"{name}"' in source for name in CHECK_NAMES)
