import json
from datetime import datetime, timedelta, timezone

import pytest

from mime_collect.quality.reviewer import Reviewer
from mime_collect.storage.records import KeptRecord, write_record
from mime_collect.study.status import sentences, status_of
from tests.support.study import quick_demo, run


def worked(dataset, name, day, began_min, kept_min, **details):
    """A demo begun and kept so many minutes after nine in the local morning."""
    nine = datetime(2026, 3, day, 9).astimezone(timezone.utc)
    began, kept = ((nine + timedelta(minutes=m)).isoformat() for m in (began_min, kept_min))
    demo = quick_demo(dataset, "pour", name, began, station="one", **details)
    write_record(demo.path / "kept.json", KeptRecord(takes=["robot-1"], at=kept))
    return dataset[demo.id]


def test_hours_count_short_pauses_and_rejected_demos_but_no_breaks_or_imports(dataset):
    for began_min, kept_min in ((0, 2), (3, 5), (14, 18), (60, 66)):  # 18 minutes, a break, and 6
        last = worked(dataset, "Ana", 1, began_min, kept_min)
    Reviewer(dataset, "Di").reject(last)
    worked(dataset, "Ana", 2, 0, 6)
    worked(dataset, "Bo", 1, 1, 4)
    worked(dataset, "Bo", 1, 2, 7)  # at the same time, as on two stations
    worked(dataset, "Bo", 1, 8, 9, source="old.bag")
    work = json.loads(run("status", dataset.path, "--json"))["work"]
    assert work["Ana"]["hours_by_day"] == pytest.approx({"2026-03-01": 0.4, "2026-03-02": 0.1})
    lines = [" ".join(line.split()) for line in run("status", dataset.path).splitlines()]
    assert {"Ana 0.50 0.00 5 10", "Bo 0.10 0.00 2 20"} <= set(lines)
    assert "Hours 0.60 in all, at 12 demos an hour" in lines


def test_a_demo_left_for_long_or_never_kept_counts_for_its_takes(dataset):
    left, unkept = worked(dataset, "Ana", 1, 0, 90), worked(dataset, "Ana", 2, 0, 1)
    (unkept.path / "kept.json").unlink()
    work = status_of(dataset).work["Ana"]
    assert (work.demos, work.hours * 3600) == pytest.approx((1, 2 * left.lengths_s["robot-1"]))


def test_second_reviews_are_counted(dataset):
    dataset.layout.settings.write_text("second_review_share: 1\n")
    bo, cy = Reviewer(dataset, "Bo"), Reviewer(dataset, "Cy")
    demos = [quick_demo(dataset) for _ in range(6)]
    for demo in demos[:5]:
        bo.accept(demo)
    cy.accept(demos[0])
    cy.reject(demos[1])
    words = sentences(status_of(dataset))["Review"]
    assert "1 of them disputed" in words
    assert "second reviews: 3 waiting, 2 done" in words


def test_deleting_says_whose_hours_go_with_the_demos(dataset):
    _, bridged, _, last = (worked(dataset, "Ana", 1, at, at + 3) for at in (0, 4, 8, 14))
    only = worked(dataset, "Bo", 1, 0, 3)
    printed = run("edit", dataset.path, "delete", bridged.id, last.id, only.id, "--yes")
    assert "0.10 hours of Ana's work" in printed
    assert "0.05 hours of Bo's work" in printed
