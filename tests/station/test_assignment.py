from collections import Counter
from itertools import cycle
from types import SimpleNamespace

from mime_collect.dataset.settings import Settings, Task
from mime_collect.station.assignment import next_assignment

TASKS = {slug: Task(quota=12) for slug in ("pour", "stir", "pass")}
SETTINGS = Settings(batch_size=2)


def made(demos, job, participant, **marks):
    fields = {
        "status": "pending",
        "complete": True,
        "reason": "",
        "replaces": job.redo_of and job.redo_of.id,
    }
    demos.append(
        SimpleNamespace(
            id=str(len(demos)),
            task=job.task,
            recorded_task=job.task,
            participant=participant,
            **{**fields, **marks},
        )
    )


def test_a_batch_of_one_task_then_a_new_task():
    demos, jobs = [], []
    for _ in range(8):
        jobs.append(next_assignment(demos, TASKS, SETTINGS, "ana", 3))
        made(demos, jobs[-1], "ana")
    assert [job.task for job in jobs] == [
        "pour",
        "pour",
        "stir",
        "stir",
        "pass",
        "pass",
        "pour",
        "pour",
    ]
    assert jobs[0].advice != jobs[1].advice
    assert jobs[1].progress == "Demo 2 of 2"


def test_tasks_fill_to_their_quotas_from_several_participants():
    demos, people = [], cycle(["ana"] * 9 + ["bo", "cy"])
    for _ in range(200):
        person = next(people)
        if job := next_assignment(demos, TASKS, SETTINGS, person, 3):
            made(demos, job, person)
    assert set(Counter((demo.task, demo.participant) for demo in demos).values()) == {4}
    assert len(demos) == 36


def test_rejected_demos_come_first_until_they_are_redone():
    demos = []
    made(
        demos,
        next_assignment(demos, TASKS, SETTINGS, "ana", 3),
        "ana",
        status="rejected",
        reason="spilt",
    )
    assert next_assignment(demos, TASKS, SETTINGS, "bo", 3).redo_of is None
    for complete in (False, True):
        job = next_assignment(demos, TASKS, SETTINGS, "ANA", 3)
        assert (job.redo_of, job.advice) == (demos[0], "Reviewer: spilt")
        made(demos, job, "ana", complete=complete)
    assert next_assignment(demos, TASKS, SETTINGS, "ana", 3).redo_of is None
