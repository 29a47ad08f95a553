"""Camera images at the station: a stored take playing, the table then and now, and movement."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, Sequence

import cv2
import numpy as np

from mime_collect.arrays import Image, resize_to_fit
from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError
from mime_collect.quality.coverage import Coverage, latest_table
from mime_collect.scene.changes import Changes
from mime_collect.scene.view import TableView
from mime_collect.station.assignment import counts_for_quota
from mime_collect.station.screen import TablePart, TakeMoment
from mime_collect.sync import alignment

IMAGE_SIZE = (592, 444)
_VIEW_SIZE = (80, 60)
_MARK_RGB, _PART_RGB, _TABLE_RGB = (255, 40, 200), (40, 220, 110), (170, 150, 120)
_WELL_IN_VIEW = 0.42  # from the middle of the image, which is 1 wide


class CaptionedImage(NamedTuple):
    rgb: Image | None
    caption: str
    tone: str = "plain"


def _tick(moment: TakeMoment) -> int:
    return int(alignment.nearest(moment.take.times, np.array([moment.seconds]))[0])


@lru_cache(maxsize=2)
def stored_image(moment: TakeMoment) -> CaptionedImage:
    take = moment.take
    try:
        frames = take.reference_color
        if frames is None:
            return CaptionedImage(None, "There is no video")
        rgb = resize_to_fit(frames[_tick(moment)], IMAGE_SIZE, cv2.INTER_LINEAR)
    except (MimeError, OSError):
        return CaptionedImage(None, "The video cannot be read")
    if take.hands_off:
        return CaptionedImage(rgb, "The robot by itself")
    return CaptionedImage(rgb, "By hand" if take.kind == "human" else "With the robot")


@lru_cache(maxsize=1)
def _stored_view(moment: TakeMoment) -> TableView | None:
    with suppress(MimeError, OSError):
        return moment.take.view(_tick(moment))
    return None


def overlay(before: TakeMoment, live: Image | None) -> CaptionedImage:
    """Both views at once, so that an object out of place shows twice, with a line around it."""
    then, view = stored_image(before).rgb, _stored_view(before)
    if then is None or view is None or live is None:
        return CaptionedImage(then if live is None else live, "Before" if live is None else "Now")
    size = (then.shape[1], then.shape[0])
    both = cv2.addWeighted(then, 0.5, cv2.resize(live, size), 0.5, 0)
    now = cv2.resize(live, view.small.shape[1::-1], interpolation=cv2.INTER_AREA)
    changes = Changes(view, TableView(now))
    if not (wrong := changes.moved()).any():
        if changes.all_seen:
            return CaptionedImage(both, "✓ It matches", "good")
        return CaptionedImage(both, "Partly hidden. The rest is in place")
    regions = cv2.dilate(cv2.resize(wrong.astype(np.uint8), size), np.ones((15, 15), np.uint8))
    outlines, _ = cv2.findContours(regions, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rings = [cv2.convexHull(line) for line in outlines]
    cv2.drawContours(both, rings, -1, _MARK_RGB, 3, cv2.LINE_AA)
    return CaptionedImage(both, "What is ringed is out of place", "warning")


def least_used_part(demos: Sequence[Demo], station: str | None) -> TablePart | None:
    """Where a task's `demos` have had the fewest objects, of the parts that this station sees."""
    # One that is still being saved counts already, and has no takes to read yet.
    demos = [demo for demo in demos if counts_for_quota(demo) and demo.take_names]
    here = [demo for demo in demos if demo.station == station]
    table = latest_table(here or demos)
    coverage = Coverage.of(demos, table)
    if table is None or not len(coverage.spots):
        return None
    counts = coverage.counts()
    parts = [coverage.corners(part) for part in sorted(counts, key=counts.__getitem__)]
    with suppress(MimeError, OSError):
        camera = next(iter(here[-1].takes[0].cameras.values()), None) if here else None
        if camera and camera.color:
            for corners in parts:
                xyz = np.insert(coverage.in_base_frame(corners), 2, table.height_m, axis=1)
                seen = camera.project(xyz, 0) / camera.color.shape[2:0:-1]
                if (np.abs(seen.mean(axis=0) - 0.5) < _WELL_IN_VIEW).all():
                    return TablePart(tuple(map(tuple, seen.tolist())), True)
    return TablePart(tuple(map(tuple, parts[0].tolist())), False)


def marked(part: TablePart, live: Image | None) -> CaptionedImage:
    if not part.in_live_image:
        image = np.full((*IMAGE_SIZE[::-1], 3), _TABLE_RGB, np.uint8)
        caption = "Use this part. The robot is below"
    elif live is None:
        return CaptionedImage(None, "Now")
    else:
        image, caption = resize_to_fit(live, IMAGE_SIZE), "Put an object in the marked part"
    corners = np.rint(np.multiply(part.corners, image.shape[1::-1])).astype(np.int32)
    filled = cv2.fillConvexPoly(image.copy(), corners, _PART_RGB)
    tinted = cv2.addWeighted(image, 0.7, filled, 0.3, 0)
    cv2.polylines(tinted, [corners], True, _PART_RGB, 4, cv2.LINE_AA)
    return CaptionedImage(tinted, caption)


class MotionDetector:
    """When the head camera last saw something move."""

    def __init__(self) -> None:
        self.moved_at = -np.inf
        self._view: TableView | None = None

    def update(self, now: float, rgb: Image) -> None:
        view = TableView(cv2.resize(rgb, _VIEW_SIZE, interpolation=cv2.INTER_AREA))
        # Against the view at the last movement, so that a slow one adds up.
        if self._view is None or Changes(self._view, view).has_motion:
            self.moved_at, self._view = now, view
