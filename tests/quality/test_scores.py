"""Rollouts: their score, and all that they must stay out of."""

import shutil
from dataclasses import asdict

import pytest
from scipy.stats import binomtest

from mime_collect import Dataset
from mime_collect.errors import MimeError
from mime_collect.exchange.merging import merge
from mime_collect.quality.assessment import Assessor
from mime_collect.quality.checking import check_demos
from mime_collect.quality.reviewer import Reviewer
from mime_collect.quality.scores import scores
from mime_collect.runtime.parallel import Workers
from mime_collect.station.assignment import DemoLister
from mime_collect.study.report import report_html
from mime_collect.study.status import status_of
from tests.support.exports import export
from tests.support.rollouts import add_commanded_take, add_rollout
from tests.support.takes import add_demo, mime


def test_a_take_over_or_a_rejection_never_raises_a_score(dataset):
    add_demo(dataset)
    for succeeded in (True, True, None):
        add_rollout(dataset, succeeded)
    Reviewer(dataset, "bo").reject(add_rollout(dataset, False))
    add_rollout(dataset, True, taken_over=True)
    add_rollout(dataset, None, "<pi0>")
    unjudged, act = scores(dataset)
    assert (act.successes, act.judged, act.taken_over, act.unjudged) == (2, 4, 1, 1)
    interval = binomtest(2, 4).proportion_ci(method="wilson")
    assert (act.rate["low"], act.rate["high"]) == pytest.approx(interval)
    assert unjudged.rate is None
    assert act.cells()[:5] == ["act", "pour", "2 of 4", "50%", "15% to 85%"]
    page = report_html(dataset)
    assert "15% to 85%" in page
    assert "&lt;pi0&gt;" in page


def test_an_outcome_is_mended_and_travels_like_any_decision(dataset, tmp_path):
    demo = add_rollout(dataset, True)
    other = Dataset(shutil.copytree(dataset.path, tmp_path / "other"))
    third = Dataset.create(tmp_path / "third")
    Reviewer(other, "bo").judge(other[demo.id], "robot-1", False)
    merge(other, third)
    assert third[demo.id].succeeded is False
    Reviewer(dataset, "cy").judge(demo, "robot-1", True)
    merge(other, dataset)
    assert (dataset[demo.id].succeeded, dataset[demo.id].disputed) == (None, ["outcome robot-1"])
    Reviewer(dataset, "di").accept(dataset[demo.id])
    assert (dataset[demo.id].succeeded, dataset[demo.id].status) == (None, "accepted")


def test_what_a_person_did_has_no_outcome(dataset):
    for demo in (add_demo(dataset), add_rollout(dataset, taken_over=True)):
        with pytest.raises(MimeError, match="a person did the task"):
            Reviewer(dataset, "bo").judge(demo, "robot-1", True)


def test_rollouts_change_no_count_of_the_study(dataset):
    def counts():
        lister, splits = DemoLister(dataset), dataset.new_splits("pour")
        while not (study := lister.latest()):
            pass
        status = {**asdict(status_of(dataset)), "disk": None}
        usable = [demo.id for demo in dataset.usable()]
        return status, study.filled, usable, [next(splits) for _ in range(20)]

    Reviewer(dataset, "bo").accept(add_demo(dataset))
    before = counts()
    for _ in range(3):
        Reviewer(dataset, "bo").accept(add_rollout(dataset, True))
    assert counts() == before
    assert (len(dataset), len(dataset.select()), len(dataset.usable(rollouts=True))) == (4, 1, 4)


def test_a_robot_that_repeats_itself_slowly_is_not_held_against_people(dataset):
    for _ in range(5):
        demo = add_demo(dataset, video=False)
    add_commanded_take(dataset, demo.id, "hands-off-1", True)
    add_rollout(dataset)
    add_rollout(dataset)
    demos = check_demos(dataset, list(dataset)[4:], workers=Workers(1))
    assessor = Assessor(dataset.tasks, dataset)
    found = [f for d in demos for f in assessor.findings(d) if f.take not in d.person_takes]
    assert not {f.check for f in found} & {"duplicate", "unusual-duration", "unusual-motion"}


def test_whoever_stands_by_a_rollout_must_consent_and_may_withdraw(dataset, tmp_path):
    dataset.roster.add("cy")
    dataset.roster.record_consent("cy", "Yes.", "staff")
    named, nameless = add_rollout(dataset, True), add_rollout(dataset, True, participant="unknown")
    assert "ana" in status_of(dataset).without_consent
    for demo in (named, nameless):
        with pytest.raises(MimeError, match="no consent"):
            export(dataset, tmp_path / "refused", "native", [demo], rollouts=True)
    mime("edit", dataset.path, "clear", "unknown", "--yes")
    dataset.roster.record_consent("ana", "Yes.", "staff")
    out = tmp_path / "out"
    mime("export", dataset.path, out, "--format", "native", "--status", "all", "--rollouts")
    assert len(Dataset(out)) == 2
    assert "also 2 rollouts" in (out / "README.md").read_text()
    mime("forget", "ana", "--dataset", dataset.path, "--yes")
    assert not named.path.exists()


@pytest.mark.parametrize("form", ["native", "robomimic"])
def test_a_policy_is_published_under_no_address_and_no_person(dataset, tmp_path, form):
    for policy in ("ws://secretpc:8000", "ws://secretpc:8000", "Secretia's best", "act-v2"):
        add_rollout(dataset, True, policy, participant="Secretia")
    out = tmp_path / "out" / "data"
    export(dataset, out, form, list(dataset), rollouts=True)
    written = b"".join(path.read_bytes() for path in out.parent.rglob("*") if path.is_file())
    assert b"secret" not in written.lower()
    assert b"act-v2" in written
    if form == "native":
        assert sorted(score.judged for score in scores(Dataset(out))) == [1, 1, 2]
