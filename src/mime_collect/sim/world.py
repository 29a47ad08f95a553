"""The physics: servos and grippers move Baxter, and nothing else moves unless it is touched."""

from __future__ import annotations

import logging
from math import isnan
from typing import Any, NamedTuple, Sequence

import mujoco
import numpy as np

from mime_collect.arrays import Floats, Indices, Mask
from mime_collect.baxter.body import FINGERS, HEAD_JOINT, finger_joint, joint_addresses
from mime_collect.baxter.joints import ARM, FINGER_TRAVEL_M, HOME_RAD, JOINT_NAMES, SIDES
from mime_collect.errors import BlownUpError
from mime_collect.sim.gripper import SimGripper
from mime_collect.sim.model import HAND_JOINTS, STEP_S, build_model
from mime_collect.sim.person import Limb, Person, limbs
from mime_collect.sim.scene import Scene, is_distractor, resting_hands

ENCODER_STEP_RAD = 2 * np.pi / 16384
HOLDING_FORCE = 30.0  # percent
# The share of an arm's weight that its servos need not carry. The rest makes it sag, or sink.
_GRAVITY_COMPENSATION = {"guided": 1.0, "enabled": 0.9, "disabled": 0.85}
_METRES_A_PERCENT = FINGER_TRAVEL_M / 100
ROW_S = 0.02  # from one row of a history or a plan to the next
_WITHIN_REACH_M = 0.06
_REACHING_S = 0.3  # for a guide's hand to come to a cuff, or to leave it
_ACROSS_THE_TABLE = (1.4, 0.0)
_BLOWN_UP = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{q}")) for q in ("QPOS", "QVEL", "QACC")]
# Or MuJoCo would leave a log file in the working folder.
mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)


class WorldSnapshot(NamedTuple):
    """A world at one moment. It never changes, so a camera may draw it later, on any thread."""

    scene: Scene
    model: Any
    positions: Floats  # of all MuJoCo's joints
    person: Person | None  # who does the task by hand
    holding: Floats  # how far each of a guide's hands has come to its cuff, from 0 to 1

    def limbs(self, data: Any) -> list[Limb]:
        """Of whoever is at the table. `data` is MuJoCo's, posed at these positions."""
        stance, person = self.scene.stance, self.person or self.scene.guide
        if not person:
            return []
        site = "wrist" if self.person else "cuff"
        hands = np.array([data.site(f"{side}_{site}").xpos for side in SIDES])
        if not self.person:  # the wrist is on the guide's side of the cuff
            towards = (stance or _ACROSS_THE_TABLE) - hands[:, :2]
            hands[:, :2] += 0.08 * towards / np.linalg.norm(towards, axis=1, keepdims=True)
        reaching = [1.0, 1.0] if self.person else self.holding.tolist()
        return limbs(person, stance or _ACROSS_THE_TABLE, hands, reaching, bool(stance))


class _Pinch(NamedTuple):
    """Two fingers, and the firmware that drives them."""

    gripper: SimGripper
    servos: slice
    position: int  # among MuJoCo's


def ready_gripper(model: str = "electric") -> SimGripper:
    """Calibrated, and set to the forces that the SDK asks for."""
    gripper = SimGripper(model)
    gripper.calibrated = True
    gripper.obey("configure", moving_force=40, holding_force=HOLDING_FORCE)
    return gripper


def encoder_readings(angles: Floats, rng: np.random.Generator) -> Floats:
    """Whole steps, and never quite steady."""
    steps: Floats = np.rint(angles / ENCODER_STEP_RAD + rng.normal(0, 0.5, angles.shape))
    return steps * ENCODER_STEP_RAD


class World:
    """With a `person`, their hands are in it too, with a pinch like a gripper's."""

    def __init__(
        self,
        scene: Scene,
        joints: Floats = HOME_RAD,
        head_pan: float = 0.0,
        grippers: Sequence[SimGripper] | None = None,
        person: Person | None = None,
    ) -> None:
        self.scene, self._person = scene, person
        self.squeezed, self._holding = np.zeros(2, bool), np.zeros(2)
        self.grippers = grippers or [ready_gripper() for _ in SIDES]
        self.hands = [ready_gripper() for _ in SIDES if person]
        self.model = build_model(scene, self.grippers, person)
        self.data = data = mujoco.MjData(self.model)
        self._positions, self._targets = data.qpos, data.ctrl
        self._warnings = data.warning.number
        self._force_ranges = self.model.actuator_forcerange
        # The arms' servos and then the head's come first, in the order of their names.
        self.arm_positions = self._start_at([*JOINT_NAMES, HEAD_JOINT], [*joints, head_pan])[:14]
        self._compensation = np.zeros(self.model.nv)
        self._stiffness = self.model.actuator_gainprm[:14, 0].copy()
        self._pinches = [
            self._pinch(gripper, [finger_joint(side, finger) for finger in FINGERS])
            for side, gripper in zip(SIDES, self.grippers)
        ]
        self._hand_servos = []
        for side, hand, pose in zip(SIDES, self.hands, resting_hands(scene)):
            names = [f"{side}_person_{name}" for name in HAND_JOINTS]
            self._start_at(names, pose[: len(names)].tolist())
            self._hand_servos.append([self.model.actuator(name).id for name in names])
            self._pinches.append(self._pinch(hand, [f"{side}_person_{f}" for f in FINGERS]))
        for side in SIDES:
            self.power(side, "enabled")
        mujoco.mj_forward(self.model, data)

    def _start_at(self, joints: Sequence[str], positions: Sequence[float]) -> Indices:
        addresses = joint_addresses(self.model, joints)
        self._positions[addresses] = positions
        self._targets[[self.model.actuator(name).id for name in joints]] = positions
        return addresses

    def _pinch(self, gripper: SimGripper, fingers: Sequence[str]) -> _Pinch:
        addresses = self._start_at(fingers, [gripper.position * _METRES_A_PERCENT] * 2)
        first = self.model.actuator(fingers[0]).id
        return _Pinch(gripper, slice(first, first + 2), int(addresses[0]))

    # The robot's joints precede all free bodies, so a position's address is its velocity's too.
    @property
    def joints(self) -> Floats:
        return np.asarray(self._positions[self.arm_positions])

    @property
    def velocities(self) -> Floats:
        return np.asarray(self.data.qvel[self.arm_positions])

    @property
    def efforts(self) -> Floats:
        return np.asarray((self.data.qfrc_actuator + self.data.qfrc_applied)[self.arm_positions])

    def snapshot(self) -> WorldSnapshot:
        return WorldSnapshot(
            self.scene, self.model, self._positions.copy(), self._person, self._holding
        )

    def as_it_stands(self) -> Scene:
        """The scene with each loose object where it is now, as if it stood upright."""
        objects = dict(self.scene.objects)
        for name, obj in objects.items():
            if not obj.joint:
                body = self.data.body(name)
                yaw_rad = np.arctan2(body.xmat[3], body.xmat[0])
                objects[name] = obj._replace(on="", at_m=tuple(body.xpos), yaw_rad=yaw_rad)
        return self.scene._replace(objects=objects)

    def power(self, side: str, mode: str) -> None:
        """An arm is `enabled`, `disabled`, or `guided` by someone who holds its cuff."""
        arm = ARM[side]
        self.squeezed[SIDES.index(side)] = mode == "guided"
        stiffness = 0.0 if mode == "disabled" else self._stiffness[arm]
        self.model.actuator_gainprm[arm, 0] = stiffness
        self.model.actuator_biasprm[arm, 1] = -stiffness
        self._compensation[self.arm_positions[arm]] = _GRAVITY_COMPENSATION[mode]

    def aim_arms(self, joints: Floats) -> None:
        self._targets[:14] = joints

    def aim_head(self, pan_rad: float) -> None:
        self._targets[14] = pan_rad

    def command_grippers(self, positions: Sequence[float]) -> None:
        """0 is closed, or suction on; 100 is open, or suction off; NaN asks nothing."""
        for gripper, position in zip(self.grippers, positions):
            lets_go = gripper.has_cup and position > 50
            if not isnan(position):
                gripper.obey("release" if lets_go else "go", position=position)

    def aim_hands(self, poses: Floats) -> None:
        """Send the person's two hands to these rows of a `Plan`."""
        for hand, servos, pose in zip(self.hands, self._hand_servos, poses):
            self._targets[servos] = pose[:-1]
            hand.obey("go", position=pose[-1])

    def step(self, steps: int = 1) -> None:
        """Let some steps of `STEP_S` pass, for the grippers' firmware too."""
        data = self.data
        for gripper, servos, _ in self._pinches:
            self._targets[servos] = gripper.setpoint * _METRES_A_PERCENT
            force_n = max(gripper.force_n, 0.01)
            self._force_ranges[servos] = (-force_n, force_n)
        np.multiply(data.qfrc_bias, self._compensation, out=data.qfrc_applied)
        mujoco.mj_step(self.model, data, steps)
        self.require_stable()
        reach = (2 * self.squeezed - 1) * (steps * STEP_S / _REACHING_S)
        self._holding = np.minimum(np.maximum(self._holding + reach, 0), 1)
        for index, (gripper, _, position) in enumerate(self._pinches):
            opening = self._positions.item(position) / _METRES_A_PERCENT
            gripper.step(steps * STEP_S, opening, gripper.has_cup and self._suck(index))

    def require_stable(self) -> None:
        """MuJoCo itself only warns, puts everything back at the start, and goes on."""
        if self._warnings[_BLOWN_UP].any():
            raise BlownUpError("the simulation blew up, as when an arm crushes an object")

    def _suck(self, index: int) -> bool:
        """Work a cup's vacuum. Returns whether an object closes the cup."""
        name = f"{SIDES[index]}_cup"
        self.data.actuator(name).ctrl = float(self.grippers[index].sucking)
        return self.model.geom(name).id in self.data.contact.geom


class History:
    """The path of every object, by which a task is judged. It has a row every `ROW_S`."""

    def __init__(self, world: World) -> None:
        self.scene, self._world = world.scene, world
        self._grippers = world.hands or world.grippers
        self._rows: list[tuple[WorldSnapshot, Floats, Floats]] = []
        self._gripping: list[list[bool]] = []
        self.record()

    def __len__(self) -> int:
        return len(self._rows)

    def advance(self) -> None:
        """Step the world to the next row."""
        self._world.step(round(ROW_S / STEP_S))
        self.record()

    def record(self) -> None:
        data = self._world.data
        self._rows.append((self._world.snapshot(), data.xpos.copy(), data.xmat.copy()))
        self._gripping.append([gripper.gripping for gripper in self._grippers])

    def snapshot(self, at_s: float) -> WorldSnapshot:
        row = min(max(at_s / ROW_S, 0), len(self._rows) - 1)
        before, after = self._rows[int(row)][0], self._rows[int(np.ceil(row))][0]
        moved = row % 1 * (after.positions - before.positions)
        return before._replace(positions=before.positions + moved)

    def path(self, name: str) -> Floats:
        """(T, 3) of an object's centre."""
        body = self._world.model.body(name).id
        return np.array([row[1][body] for row in self._rows])

    def axes(self, name: str) -> Floats:
        """(T, 3, 3): an object's own x, y and z as columns."""
        body = self._world.model.body(name).id
        return np.array([row[2][body] for row in self._rows]).reshape(-1, 3, 3)

    def joint(self, name: str) -> Floats:
        """(T,) of a hinged or sliding object."""
        address = self._world.model.joint(name).qposadr[0]
        return np.array([row[0].positions[address] for row in self._rows])

    def travel(self, name: str) -> Floats:
        """(T, 3) from where an object began."""
        path = self.path(name)
        return np.asarray(path - path[0])

    def yaw(self, name: str) -> Floats:
        """(T,) how far an object has turned about the vertical."""
        axes = self.axes(name)
        angles = np.unwrap(np.arctan2(axes[:, 1, 0], axes[:, 0, 0]))
        return np.asarray(angles - angles[0])

    def moved_m(self, name: str) -> float:
        """How far an object ends from where it began."""
        return float(np.linalg.norm(self.travel(name)[-1]))

    def ends_held(self, name: str) -> bool:
        return bool(self.held(name)[-1].any())

    def ends_upright(self, name: str) -> bool:
        return bool(self.axes(name)[-1, 2, 2] > 0.9)

    def knocked_over(self) -> list[str]:
        """The objects with no part in the task that end on their side, or swept away."""
        bystanders = filter(is_distractor, self.scene.objects)
        return [n for n in bystanders if not self.ends_upright(n) or self.moved_m(n) > 0.1]

    def stays_on_table(self, name: str) -> bool:
        return bool(self.travel(name)[:, 2].max() < 0.025) and self.ends_upright(name)

    def ends_within(self, name: str, base: str) -> bool:
        """Whether an object's centre ends over or in another."""
        offset = (self.path(name)[-1] - self.path(base)[-1]) @ self.axes(base)[-1]
        return bool((np.abs(offset[:2]) < self.scene.objects[base].half_m[:2]).all())

    def at_hand(self, name: str) -> Mask:
        """(T, 2): whether each hand's fingertips are at an object."""
        if self._world.hands:
            tips = [self.path(f"{side}_person") for side in SIDES]
        else:
            tips = []
            for side in SIDES:
                hand, tool_m = f"{side}_hand", self.scene.robot.arm(side).tool_length_m
                tips.append(self.path(hand) + self.axes(hand)[:, :, 2] * tool_m)
        offsets = (np.stack(tips, axis=1) - self.path(name)[:, None]) @ self.axes(name)
        outside_m = np.abs(offsets) - self.scene.objects[name].half_m
        return np.asarray(outside_m.max(axis=2) < _WITHIN_REACH_M)

    def held(self, name: str) -> Mask:
        """(T, 2): whether each hand grips an object."""
        return np.asarray(self.at_hand(name) & np.array(self._gripping))
