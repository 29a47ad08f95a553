"""What a policy is given and what it answers, in the columns and units of training rows."""

from __future__ import annotations

from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from scipy.spatial.transform import Rotation

from mime_collect.arrays import Floats, Image
from mime_collect.baxter.joints import ARM, SIDES
from mime_collect.baxter.kinematics import fingertip_frames, solve_ik
from mime_collect.baxter.robot_model import RobotModel
from mime_collect.baxter.status import RobotStatus
from mime_collect.baxter.trajectory import Trajectory, is_far_past_limits
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.frames import resized
from mime_collect.episodes.parts import Parts
from mime_collect.episodes.planning import EpisodePlanner, LabelledTake, Schema
from mime_collect.episodes.rows import image_key
from mime_collect.episodes.transitions import check_options
from mime_collect.errors import MimeError, unknown
from mime_collect.motion.execution import MotionError
from mime_collect.runtime.parallel import LOCAL
from mime_collect.storage.sample import size_problem
from mime_collect.sync.validity import valid_depth

Observation = Dict[str, Any]
# The latest image of each stream: RGB for `head/color`, and uint16 millimetres for `head/depth`.
Images = Callable[[Sequence[str]], Mapping[str, Image]]
MOST_STEPS = 2000  # in one chunk
_MOST_HISTORY = 30
_SURVEYED_DEMOS = 20


class PolicyError(MotionError):
    """The policy gave no answer, or one that cannot be played."""


class Policy(NamedTuple):
    """`act` answers an observation with a (steps, 16) chunk of actions, one row a tick.

    It may instead answer with a `Trajectory`, and is then asked again once the arms are at its end;
    or with None, when it has finished.
    """

    act: Callable[[Observation], Any]
    schema: Schema = Schema(Parts(), "joints", 30, {})
    name: str = ""
    prompt: str = ""
    demonstrated: bool = False  # a person has guided the arms this very way
    previewed: bool = False  # its path is known beforehand, so its fingers may brush the table
    history: int = 0  # how many earlier observations it gets as `history`, a tick apart


def replay(path: Trajectory, demonstrated: bool = False) -> Policy:
    """A policy that plays a trajectory once."""
    answers = iter([path])
    return Policy(lambda _: next(answers, None), demonstrated=demonstrated, previewed=True)


class Metadata(BaseModel):
    """What a server's first message may name. Other keys are its own business."""

    rate_hz: Optional[float] = None
    size: Optional[List[int]] = Field(None, min_length=2, max_length=2)  # height, width
    cameras: Optional[List[str]] = None
    depth: bool = False
    actions: str = "joints"
    history: int = Field(0, ge=0, le=_MOST_HISTORY)

    @classmethod
    def checked(cls, message: Mapping[str, Any]) -> Metadata:
        try:
            return cls.model_validate(message)
        except ValidationError as error:
            first = error.errors()[0]
            raise MimeError(f"the server's {first['loc'][0]} is wrong: {first['msg']}") from None


def served_schema(demos: Sequence[Demo], metadata: Mapping[str, Any]) -> Schema:
    """That of a LeRobot export of the demos, but for what a server's `metadata` names."""
    asked = Metadata.checked(metadata)
    check_options(asked.rate_hz, asked.actions)
    size = (asked.size[0], asked.size[1]) if asked.size else None
    if size and (problem := size_problem(size[1], size[0])):
        raise MimeError(f"the server's size is wrong: {problem}")
    latest = [demo for demo in demos if demo.complete][-_SURVEYED_DEMOS:]
    takes = [LabelledTake(d, take.name, "", "", "", []) for d in latest for take in d.robot[:1]]
    if not takes:
        raise MimeError("this task has no whole demo, which would show what a policy is to be sent")
    cameras = sorted({name for take in takes for name in take.open().cameras})
    if absent := [name for name in asked.cameras or () if name not in cameras]:
        raise MimeError(unknown("camera", absent[0], cameras or ["none"]))
    planner = EpisodePlanner(takes, asked.cameras, asked.depth, LOCAL)
    return planner.export_schema(None, asked.actions, asked.rate_hz, size)


def observation(policy: Policy, robot: RobotStatus, images: Mapping[str, Image]) -> Observation:
    """As a row of a LeRobot export, but with images (H, W, 3) in uint8, and depth (H, W, 1)."""
    schema, values = policy.schema, dict(zip(Parts().state_names, [*robot.joints, *robot.openings]))
    state = np.array([values[name] for name in schema.parts.state_names], np.float32)
    seen: Observation = {"observation.state": state, "prompt": policy.prompt}
    for stream, size in schema.sizes.items():
        image = images[stream] if stream in schema.colors else valid_depth(images[stream])
        seen[image_key(stream)] = np.atleast_3d(resized(image, size))
    return seen


def chunk_path(
    schema: Schema, chunk: Any, joints: Floats, held: Floats, model: RobotModel
) -> Trajectory:
    """Where the actions lead from the observed `joints`. An arm that has no columns is `held`."""
    actions, width = np.asarray(chunk), len(schema.action_names)
    if actions.ndim != 2 or actions.shape[1] != width or not 0 < len(actions) <= MOST_STEPS:
        raise PolicyError(
            f"The policy's actions have the shape {actions.shape}, and not (steps, {width}) "
            f"with 1 to {MOST_STEPS} steps."
        )
    if actions.dtype.kind not in "fiu" or not np.isfinite(actions).all():
        raise PolicyError("The policy's actions hold NaN, infinity or something that is no number.")
    arms, sides = schema.parts
    of_arms, of_grippers = np.hsplit(actions.astype(float), [width - len(sides)])
    poses, grippers = np.tile(held, (len(actions), 1)), np.full((len(actions), len(SIDES)), np.nan)
    grippers[:, [SIDES.index(side) for side in sides]] = of_grippers
    for side, rows in zip(arms, np.hsplit(of_arms, len(arms))):
        poses[:, ARM[side]] = _angles(schema.actions, side, rows, joints, model)
    if is_far_past_limits(poses):
        raise PolicyError("The policy goes far past the joint limits. Are its actions in radians?")
    return Trajectory(np.arange(1, len(poses) + 1) / (schema.rate_hz or 1), poses, grippers)


def _angles(space: str, side: str, rows: Floats, joints: Floats, model: RobotModel) -> Floats:
    """(T, 7) of one arm. This undoes `Transitions.action`."""
    angles = joints[ARM[side]]
    if space.startswith("joint"):
        return rows if space == "joints" else angles + np.cumsum(rows, axis=0)
    tip, solved = fingertip_frames(joints, model)[SIDES.index(side)], []
    for row in rows:
        if space == "endpoints":
            tip[:3, 3], tip[:3, :3] = row[:3], Rotation.from_quat(row[3:]).as_matrix()
        else:
            tip[:3, 3] += row[:3]
            tip[:3, :3] = Rotation.from_rotvec(row[3:]).as_matrix() @ tip[:3, :3]
        solved.append(angles := solve_ik(side, tip[None], angles, model=model)[0])
    return np.array(solved)
