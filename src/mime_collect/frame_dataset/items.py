"""What an item holds, and how it is put together."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Iterable, NamedTuple, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils import data

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.lens import Lens
from mime_collect.dataset.parts import Parts
from mime_collect.dataset.people.annotations import Step
from mime_collect.dataset.point_cloud import View, cloud_of, joined
from mime_collect.dataset.shortfall import Shortfall
from mime_collect.dataset.storage.sample import MAX_SIDE_PIXELS
from mime_collect.dataset.take import Take
from mime_collect.dataset.transitions import Transitions, check_options, chunk_rows
from mime_collect.errors import MimeError
from mime_collect.frame_dataset.pictures import Pictures, fill_cache
from mime_collect.frame_dataset.rows import RowFile, Span, Spread
from mime_collect.frame_dataset.shuffling import Item, ShuffledFrames
from mime_collect.frame_dataset.survey import Chosen, Wanted, choose, survey
from mime_collect.runtime.progress import progress


class _Source(NamedTuple):
    """One stream of images in one take."""

    pictures: Pictures
    lens: Lens | None
    depth_scale: float  # NaN for colour


class _Episode(NamedTuple):
    """One take."""

    words: dict[str, str]
    steps: list[Step]
    sources: dict[str, _Source]
    human: tuple[Pictures, list[int]] | None


class _Piece(NamedTuple):
    """A stretch of a take between gaps."""

    episode: _Episode
    rows: Span  # with the one that it ends in, if a gap follows
    ticks: int  # that have an action


class FrameDataset(data.Dataset[Item]):
    """The robot takes of `demos`; of a whole `Dataset`, its accepted demos of the train split.

    An item is one tick and the `chunk` of `actions` that follows it; docs/python.md lists its keys.
    No item lies in a gap of the robot or of a camera, and no chunk or window reaches across one.
    `size` is (height, width). `depth` is by default that of each camera which has it in every take.
    With a `window`, each observation gains a first axis of that many ticks, `stride` apart.
    `points` adds a point cloud of that many points, and `human` that many frames of the human take.
    `parts` names the columns, such as `left-arm`; by default those that most takes have.
    """

    def __init__(
        self,
        demos: Dataset | Iterable[Demo],
        cameras: Sequence[str] = ("head",),
        depth: bool | None = None,
        size: tuple[int, int] | None = None,
        window: int | None = None,
        stride: int = 1,
        *,
        chunk: int = 1,
        rate_hz: float | None = None,
        actions: str = "joints",
        points: int | None = None,
        human: int | None = None,
        parts: Sequence[str] | None = None,
    ) -> None:
        check_options(rate_hz, actions)
        _check_counts(window=window, stride=stride, chunk=chunk, points=points, human=human)
        self._size, self._windowed = _checked_size(size), window is not None
        self._offsets = np.arange(window or 1) * stride
        self._chunk, self._rate_hz, self._actions = chunk, rate_hz, actions
        self._points, self._human = points, human
        names = [cameras] if isinstance(cameras, str) else list(cameras)
        asked = None if parts is None else Parts.named(parts)
        wanted, shortfall = Wanted(names, depth, asked, bool(points), bool(human)), Shortfall()
        self._common, chosen = survey(choose(demos), wanted, shortfall)
        self.state_names = self._common.parts.state_names
        self.action_names = self._common.parts.action_names(actions)
        self._spreads = {
            "state": Spread(len(self.state_names)),
            "action": Spread(len(self.action_names)),
        }
        self._rows = RowFile()
        self._pieces: list[_Piece] = []
        episodes = [self._add(one, shortfall) for one in progress(chosen, "Indexing", unit="take")]
        shortfall.log()
        self._takes = len(episodes)
        counts = np.array([piece.ticks for piece in self._pieces])
        if not len(counts):
            raise MimeError("no take has two ticks in a row with all of its joints and pictures")
        if counts.max() <= self._offsets[-1]:
            raise MimeError(
                f"the window spans {self._offsets[-1] + 1} ticks, and the longest take has {counts.max()}"
            )
        self._starts = np.cumsum([0, *np.maximum(counts - self._offsets[-1], 0)])
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            list(
                progress(threads.map(_fill_cache, chosen, episodes), "Caching", len(chosen), "take")
            )

    def _add(self, chosen: Chosen, shortfall: Shortfall) -> _Episode:
        """Store the rows of each stretch of a take."""
        demo, take, common = chosen.demo, chosen.take.reopened(), self._common
        transitions = Transitions(take, common.parts, self._rate_hz, self._actions, common.streams)
        words = {
            "demo": demo.id,
            "task": demo.task,
            "instruction": chosen.instruction,
            "description": demo.description,
        }
        sources = {name: self._source(take, name) for name in common.streams}
        episode = _Episode(words, demo.steps(take.name), sources, self._human_frames(demo))
        columns = {**_robot_columns(transitions), **self._camera_columns(transitions)}
        shortfall.note_gaps(demo.id, transitions.stretches, len(transitions))
        for stretch in transitions.stretches:
            own = stretch.rows
            self._spreads["state"].add(transitions.state[own][transitions.valid[own]])
            self._spreads["action"].add(transitions.action[own][transitions.action_valid[own]])
            rows = {name: each[stretch.start : stretch.stop + 1] for name, each in columns.items()}
            self._pieces.append(_Piece(episode, self._rows.append(rows), stretch.length))
        return episode

    def _source(self, take: Take, stream: str) -> _Source:
        camera, is_color = take.cameras[stream.split("/")[0]], stream.endswith("/color")
        pictures = Pictures.of(take, take.streams[stream], self._size)
        depth_scale = np.nan if is_color else camera.depth_scale
        lens = camera.lens if is_color else camera.depth_lens
        if lens is None or stream not in self._common.with_lens:
            return _Source(pictures, None, depth_scale)
        return _Source(pictures, lens.resized(*pictures.size[::-1]), depth_scale)

    def _camera_columns(self, transitions: Transitions) -> dict[str, NDArray[Any]]:
        """A stream's own column holds which of its messages each row shows."""
        ticks = transitions.ticks
        columns: dict[str, NDArray[Any]] = {}
        for name, frames in transitions.frames.items():
            camera = transitions.take.cameras[name.split("/")[0]]
            columns[name] = frames.index[ticks].astype(np.int32)
            valid = f"{camera.name}/valid"
            columns[valid] = columns.get(valid, True) & frames.valid[ticks]
            if name in self._common.with_pose:
                pose = camera.pose if name.endswith("/color") else camera.depth_pose
                columns[_key(name, "pose")] = pose[ticks]
        return columns

    def _human_frames(self, demo: Demo) -> tuple[Pictures, list[int]] | None:
        if not (self._human and demo.human):
            return None
        take = demo.human.reopened()
        frames = take.reference_color
        assert frames is not None
        ticks = np.linspace(0, len(frames) - 1, self._human).round().astype(int)
        return Pictures.of(take, frames.stream, self._size), frames.index[ticks].tolist()

    def __repr__(self) -> str:
        streams = ", ".join(self._common.streams) or "no cameras"
        actions = f"{self._chunk} x {len(self.action_names)} {self._actions}"
        return f"<FrameDataset: {len(self)} items of {self._takes} takes; {streams}; {actions}>"

    @property
    def statistics(self) -> dict[str, dict[str, torch.Tensor]]:
        """For `state` and `action`: the `mean`, `std`, `min` and `max` of each column's valid rows."""
        return {
            key: {
                name: torch.tensor(values).float() for name, values in spread.statistics().items()
            }
            for key, spread in self._spreads.items()
        }

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> Item:
        index = range(len(self))[index]
        place = int(self._starts.searchsorted(index, side="right")) - 1
        (episode, span, _), first = self._pieces[place], index - int(self._starts[place])
        now = int(self._offsets[-1])
        rows = self._rows.read(span, first, now + self._chunk)
        seen = [self._observation(episode, rows[offset]) for offset in self._offsets]
        arrays = (
            {key: np.stack([one[key] for one in seen]) for key in seen[0]}
            if self._windowed
            else seen[0]
        )
        chunk, past_end = chunk_rows(now, span.length - first, self._chunk)
        arrays["action"] = rows["action"][chunk]
        arrays["action_is_pad"] = past_end | ~rows["action_valid"][chunk]
        if episode.human:
            pictures, messages = episode.human
            arrays["human/color"] = np.stack([*map(pictures.read, messages)]).transpose(0, 3, 1, 2)
        time_s = rows["time"][now]
        step = next((s.name for s in reversed(episode.steps) if s.start_s <= time_s <= s.end_s), "")
        tensors = {key: torch.from_numpy(values) for key, values in arrays.items()}
        return {**episode.words, "step": step, **tensors}

    def _observation(self, episode: _Episode, row: Any) -> dict[str, NDArray[Any]]:
        seen = {key: np.array(row[key]) for key in row.dtype.names if not key.startswith("action")}
        views = {}
        for name, (pictures, lens, depth_scale) in episode.sources.items():
            image = pictures.read(int(row[name]))
            if image.ndim == 3:
                seen[name] = np.require(image, requirements="W").transpose(2, 0, 1)
            else:
                seen[name] = np.multiply(image, depth_scale, dtype=np.float32)[None]
            if lens:
                seen[_key(name, "intrinsics")] = lens.matrix.astype(np.float32)
            if self._points and name in self._common.with_pose:
                views[name] = View(image, lens, seen[_key(name, "pose")])
        if self._points:
            seen.update(_sampled_cloud(episode, views, seen, self._points))
        return seen

    def shuffled(self, buffer: int = 256, seed: int | None = None) -> ShuffledFrames:
        """The same items, each once an epoch, in a random order that is cheaper to decode."""
        return ShuffledFrames(self, buffer, seed)


def _key(stream: str, what: str) -> str:
    """`head/pose` for `head/color`, and `head/depth_pose` for `head/depth`."""
    return stream.replace("/color", f"/{what}").replace("/depth", f"/depth_{what}")


def _robot_columns(transitions: Transitions) -> dict[str, NDArray[Any]]:
    take, ticks = transitions.take, transitions.ticks
    return {
        "time": transitions.times,
        "state": transitions.state,
        "state_valid": transitions.valid,
        "joints": transitions.joints,
        "joints_valid": take.joints_valid[ticks],
        "grippers": take.grippers[ticks],
        "gripping": take.gripping[ticks],
        "endpoints": transitions.endpoints,
        "action": transitions.action,
        "action_valid": transitions.action_valid,
    }


def _sampled_cloud(
    episode: _Episode, views: dict[str, View], seen: dict[str, NDArray[Any]], count: int
) -> dict[str, NDArray[Any]]:
    """Evenly spaced among the points that the cameras see, which repeat if they are too few."""
    points, colors = joined(
        [
            cloud_of(
                view, episode.sources[name].depth_scale, views.get(name.replace("/depth", "/color"))
            )
            for name, view in views.items()
            if name.endswith("/depth") and seen[name.replace("/depth", "/valid")]
        ]
    )
    valid = len(points) > 0
    if not valid:
        points, colors = np.zeros((1, 3), np.float32), np.zeros((1, 3), np.uint8)
    picks = np.linspace(0, len(points) - 1, count).astype(int)
    return {"points": points[picks], "point_colors": colors[picks], "points_valid": np.array(valid)}


def _fill_cache(chosen: Chosen, episode: _Episode) -> None:
    fill_cache(chosen.take.reopened(), (source.pictures for source in episode.sources.values()))
    if episode.human and chosen.demo.human:
        fill_cache(chosen.demo.human.reopened(), episode.human[:1])


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, (int, np.integer)) and count >= 1):
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")


def _checked_size(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    if np.shape(size) != (2,) or not all(
        isinstance(n, (int, np.integer)) and 0 < n <= MAX_SIDE_PIXELS for n in size
    ):
        raise ValueError(f"size is (height, width), each from 1 to {MAX_SIDE_PIXELS}, not {size!r}")
    return int(size[0]), int(size[1])
