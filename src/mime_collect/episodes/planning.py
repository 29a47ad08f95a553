"""Plans the episodes of a training set: which takes, with which columns and images, cut where."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from functools import partial
from typing import Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence, Tuple, TypeVar

from mime_collect.arrays import Floats
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.lens import Lens
from mime_collect.dataset.take import Take
from mime_collect.episodes.parts import Parts, usual_parts
from mime_collect.episodes.transitions import Stretch, Transitions, like_signs, whole_rate_hz
from mime_collect.errors import MimeError
from mime_collect.people.decisions import Step
from mime_collect.runtime.parallel import Workers

T = TypeVar("T")
Size = Tuple[int, int]  # height, width
Ordered = TypeVar("Ordered", int, Size)
_MOST_NAMED = 10
_ORIENTATIONS_HZ = 2
_log = logging.getLogger(__name__)


class LabelledTake(NamedTuple):
    """A robot take and the text that goes with it. It holds no arrays, so there can be thousands."""

    demo: Demo
    name: str
    instruction: str
    participant: str
    description: str
    steps: list[Step]
    policy: str = ""  # as it is published

    def open(self) -> Take:
        return self.demo.take(self.name)

    def labels(self) -> dict[str, str]:
        return {
            "demo": self.demo.id,
            "task": self.demo.task,
            "participant": self.participant,
            "split": self.demo.split,
            "status": self.demo.status,
            "description": self.description,
            "take": self.name,
            "policy": self.policy,
            "outcome": self.demo.outcome(self.name),
        }


class ImageSpec(NamedTuple):
    """One take's images of one stream."""

    size: Size
    depth_scale: float | None  # None for colour
    lens: Lens | None
    has_pose: bool

    def resized(self, size: Size | None) -> ImageSpec:
        height, width = size or self.size
        lens = self.lens and self.lens.resized(width, height)
        return self._replace(size=(height, width), lens=lens)


class TakeSurvey(NamedTuple):
    """What one take has."""

    rate_hz: int
    parts: Parts
    images: dict[str, ImageSpec]
    orientations: Floats  # (K, 2, 4): of both hands, now and then


class Schema(NamedTuple):
    """What all episodes share. Without a rate or a size, each take keeps its own."""

    parts: Parts
    actions: str
    rate_hz: float | None
    sizes: Mapping[str, Size | None]  # of each stream
    extras: frozenset[str] = frozenset()  # of an export: its other columns that some take has

    @property
    def action_names(self) -> list[str]:
        return self.parts.action_names(self.actions)

    @property
    def colors(self) -> list[str]:
        return [stream for stream in self.sizes if stream.endswith("/color")]


class Episode(NamedTuple):
    """What a trainer takes for an episode: all of a take, or the stretch between two of its gaps."""

    take: LabelledTake
    images: dict[str, ImageSpec]  # at the schema's sizes
    signs: tuple[int, ...]  # of each arm's quaternions
    stretch: Stretch = Stretch(0, 0)  # until the take is cut

    def transitions(self, schema: Schema) -> Transitions:
        """Those of the whole take."""
        take, streams = self.take.open(), list(self.images)
        parts, rollout = schema.parts, bool(self.take.demo.policy)
        return Transitions(
            take, parts, schema.rate_hz, schema.actions, streams, self.signs, rollout
        )


class EpisodePlanner:
    """Surveys the takes. Then `keep` those that fit a schema, and `cut` them into episodes."""

    def __init__(
        self,
        takes: Sequence[LabelledTake],
        cameras: Sequence[str] | None,
        depth: bool,
        workers: Workers,
    ) -> None:
        """Only the colour of these `cameras` counts, by default of all, and their `depth` if asked."""
        self._cameras, self._workers = cameras, workers
        surveys = workers.map(partial(_survey, cameras, depth), takes, "Surveying", "take")
        self.surveyed = [(take, survey) for survey, take in zip(surveys, takes)]
        self._losses: dict[str, list[str]] = defaultdict(list)  # demos, by what became of a take

    @property
    def surveys(self) -> list[TakeSurvey]:
        return [survey for _, survey in self.surveyed]

    def usual_parts(self, option: str) -> Parts:
        return usual_parts([survey.parts for survey in self.surveys], option)

    def _usual_streams(self) -> list[str]:
        """All that any take has. Raises if, with no cameras chosen, that would cost half the takes."""
        surveys = self.surveys
        having = Counter(name for survey in surveys for name in survey.images)
        complete = sum(len(survey.images) == len(having) for survey in surveys)
        if self._cameras is None and 2 * complete <= len(surveys):
            counts = ", ".join(f"{count} have {name}" for name, count in having.items())
            raise MimeError(
                f"the cameras of the {len(surveys)} takes differ ({counts}); choose with --camera "
                "or --no-video"
            )
        return sorted(having)

    def keep(self, parts: Parts, streams: Sequence[str] = ()) -> None:
        """Leave out the takes that lack any of these."""
        kept = []
        for take, survey in self.surveyed:
            lacking = survey.parts.lacking(parts) + [s for s in streams if s not in survey.images]
            if lacking:
                self._note(take, f"left out, for want of the {' and '.join(lacking)}")
            else:
                kept.append((take, survey))
        if not kept:
            raise MimeError(f"no take has all of the {', '.join([*parts.in_words, *streams])}")
        self.surveyed = kept

    def _commonest_size(self, stream: str) -> Size:
        """The one that leaves the most images as they are. Policies want all colour at one size."""
        is_color = stream.endswith("/color")
        return _commonest(
            spec.size
            for survey in self.surveys
            for name, spec in survey.images.items()
            if name == stream or (is_color and not spec.depth_scale)
        )

    def export_schema(
        self, parts: Parts | None, actions: str, rate_hz: float | None, size: Size | None
    ) -> Schema:
        """What is not given is what most takes have. Those that do not fit it are left out."""
        parts, streams = parts or self.usual_parts("--part"), self._usual_streams()
        self.keep(parts, streams)
        sizes = {stream: size or self._commonest_size(stream) for stream in streams}
        rate_hz = rate_hz or _commonest(survey.rate_hz for survey in self.surveys)
        return Schema(parts, actions, rate_hz, sizes)

    def cut(
        self, schema: Schema, extract: Callable[[Episode, Transitions], T]
    ) -> Iterator[tuple[list[Episode], T]]:
        """Each take's episodes, with what `extract` got from the take while it was open.

        Trainers ignore validity flags, so takes are cut at gaps. At the end, this names the demos
        that were cut or left out.
        """
        of_arms = [like_signs([s.orientations[:, arm] for s in self.surveys]) for arm in (0, 1)]
        wholes = []
        for (take, survey), signs in zip(self.surveyed, zip(*of_arms)):
            images = {
                name: survey.images[name].resized(size) for name, size in schema.sizes.items()
            }
            wholes.append(Episode(take, images, signs))
        work, count = partial(_find_stretches, schema, extract), 0
        found = self._workers.map(work, wholes, "Finding gaps", "take")
        for (stretches, wanted, extracted), whole in zip(found, wholes):
            if not stretches:
                why = "for gaps throughout" if wanted.length > 1 else "as too short to learn from"
                self._note(whole.take, f"left out, {why}")
                continue
            if stretches != [wanted]:
                self._note(whole.take, "cut where the robot or a camera has a gap")
            count += 1
            yield [whole._replace(stretch=stretch) for stretch in stretches], extracted
        for fate, ids in self._losses.items():
            more = f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
            _log.warning("%s: %s%s", fate, ", ".join(ids[:_MOST_NAMED]), more)
        if not count:
            raise MimeError("no take has two ticks in a row with all of its joints and images")

    def _note(self, take: LabelledTake, fate: str) -> None:
        self._losses[fate].append(take.demo.id)


def _survey(cameras: Sequence[str] | None, depth: bool, labelled: LabelledTake) -> TakeSurvey:
    take, images = labelled.open(), {}
    for stream, about in take.description.streams.items():
        name, size = stream.split("/")[0], (about.height, about.width)
        if cameras is not None and name not in cameras:
            continue
        if about.kind == "color":
            camera = take.cameras[name]
            images[stream] = ImageSpec(size, None, camera.lens, bool(camera.mount))
        elif depth and about.depth_scale:
            camera = take.cameras[name]
            has_pose = bool(camera.depth_mount)
            images[stream] = ImageSpec(size, camera.depth_scale, camera.depth_lens, has_pose)
    parts = Parts.of(take)
    orientations = Transitions(take, parts, _ORIENTATIONS_HZ).endpoints[..., 3:]
    return TakeSurvey(whole_rate_hz(take), parts, dict(sorted(images.items())), orientations)


def _find_stretches(
    schema: Schema, extract: Callable[[Episode, Transitions], T], whole: Episode
) -> tuple[list[Stretch], Stretch, T]:
    transitions = whole.transitions(schema)
    return transitions.stretches, transitions.wanted, extract(whole, transitions)


def _commonest(values: Iterable[Ordered]) -> Ordered:
    """Of several that are as common, the least."""
    return Counter(sorted(values)).most_common(1)[0][0]
