"""What a lab decides for one dataset: `tasks.yaml` and `settings.yaml` in its folder."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, Dict, List

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator
from typing_extensions import Annotated

from mime_collect.dataset.splits import SHARES
from mime_collect.errors import MimeError
from mime_collect.people.identity import UNKNOWN
from mime_collect.runtime.yaml_file import CONFIG_DIR, Section, read_yaml

NEW_TASKS, NEW_SETTINGS = CONFIG_DIR / "new-tasks.yaml", CONFIG_DIR / "new-settings.yaml"


def _as_list(given: Any) -> Any:
    if isinstance(given, str):
        raise ValueError("expected a list; write it like [one, another]")
    return given


def _as_lines(given: Any) -> Any:
    """One line stays whole, since a comma may part two people or the halves of one name."""
    return [given] if isinstance(given, str) else given


def _as_share(given: Any) -> Any:
    if isinstance(given, str) and (percent := re.fullmatch(r"([0-9]+\.?[0-9]*) *%", given)):
        return float(percent.group(1)) / 100
    return given


def _check_share(share: float) -> float:
    if not 0 <= share <= 1:
        raise ValueError(f"{share:g} is no share; write it like 0.1 or 10%")
    return share


_Listed = BeforeValidator(_as_list)
_Share = Annotated[float, BeforeValidator(_as_share), AfterValidator(_check_share)]
# The limits on text are what fits the station's screen.
_Label = Annotated[str, Field(min_length=1, max_length=60)]
_Sentence = Annotated[str, Field(min_length=1, max_length=120)]
_Authors = Annotated[str, Field(min_length=1, max_length=2000)]


class Task(Section):
    name: str = Field("", max_length=60)
    instruction: str = Field("", max_length=120)
    success: str = Field("", max_length=120)  # how to tell that it was done
    quota: int = Field(100, ge=0)
    needs_gripper: bool = False
    human_take: bool = True
    hands_off: bool = False  # the robot replays each demo by itself, with nobody in view
    objects: Annotated[List[_Label], _Listed] = Field([])  # one of these is named for each demo
    prompts: Annotated[List[_Sentence], _Listed] = Field([])  # in place of the station's own
    example: str = Field("", max_length=80)  # a demo's id
    ignore_findings: Annotated[List[str], _Listed] = Field([])  # no fault in this task


class _TaskFile(Section):
    paper_tasks: bool = True
    tasks: Dict[str, Task] = Field({})

    @field_validator("tasks")
    @classmethod
    def _check_slugs(cls, tasks: Dict[str, Task]) -> Dict[str, Task]:
        for slug in tasks:
            check_slug(slug, ValueError)
        return tasks

    @model_validator(mode="after")
    def _check_some(self) -> "_TaskFile":
        if not (self.paper_tasks or self.tasks):
            raise ValueError("with `paper_tasks: false`, list at least one task under `tasks:`")
        return self


class _Splits(Section):
    train: _Share = 0.0
    val: _Share = 0.0
    test: _Share = 0.0

    @model_validator(mode="after")
    def _check_sum(self) -> "_Splits":
        if abs((total := self.train + self.val + self.test) - 1) > 0.011:
            raise ValueError(f"the shares add up to {total:g}; they must add up to 1")
        if not self.train:
            raise ValueError("train needs a share above 0")
        return self


class Settings(Section):
    allow_self_review: bool = False
    batch_size: int = Field(10, ge=1)
    participants_per_task: int = Field(3, ge=1)
    splits: _Splits = Field(default_factory=lambda: _Splits(**SHARES))
    second_test_take: bool = True  # the paper gives a test demo two ground truths
    rejection_reasons: Annotated[List[_Sentence], _Listed] = Field(
        [
            "The task was not completed",
            "This is a different task",
            "The two takes do not match",
            "Something blocks the camera's view",
            "An object was dropped or knocked over",
            "The motion is jerky or hesitant",
            "The recording has a technical fault",
        ],
        max_length=9,  # one for each digit key
    )
    second_review_share: _Share = 0.0
    consent: str = Field(
        "I agree to be recorded on video, and that the recordings are used for research and "
        "published without my name. I can withdraw by telling the staff.",
        max_length=4000,
    )
    mix_simulated: bool = False
    title: str = Field("", max_length=200)
    authors: Annotated[List[_Authors], BeforeValidator(_as_lines)] = Field([], max_length=200)
    version: str = Field("", max_length=40)
    contact: str = Field("", max_length=200)
    licence: str = Field("", max_length=200)
    citation: str = Field("", max_length=2000)

    @property
    def shares(self) -> Dict[str, float]:
        """Each split's share of a task's demos."""
        return self.splits.model_dump()

    def robot_takes_needed(self, split: str) -> int:
        return 2 if split == "test" and self.second_test_take else 1


@lru_cache(maxsize=None)
def paper_tasks() -> Dict[str, Task]:
    """The paper's tasks by slug, in the order of its Table 1."""
    return read_yaml(CONFIG_DIR / "tasks.yaml", _TaskFile).tasks


def read_tasks(path: Path, renamed: Callable[[str], List[str]]) -> Dict[str, Task]:
    """The tasks in `path`, after the paper's unless it says otherwise. It need not exist.

    A task that was `renamed` keeps its definition, unless the new slug has its own.
    """
    file = read_yaml(path, _TaskFile) if path.exists() else _TaskFile()
    tasks = dict(paper_tasks()) if file.paper_tasks else {}
    for slug, given in file.tasks.items():
        base = paper_tasks().get(slug) or Task(name=_name_of(renamed(slug)[0]))
        tasks[slug] = base.model_copy(update=given.model_dump(exclude_unset=True))
    return {new: tasks.get(new, task) for slug, task in tasks.items() for new in renamed(slug)}


def read_settings(path: Path) -> Settings:
    return read_yaml(path, Settings) if path.exists() else Settings()


def _name_of(slug: str) -> str:
    return re.sub("[-_]", " ", slug).capitalize()


def check_slug(slug: str, error: "type[Exception]" = MimeError) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", slug) or slug == UNKNOWN:
        raise error(f"{slug!r} is no task slug; write it like 'fold-towel', in up to 40 characters")
