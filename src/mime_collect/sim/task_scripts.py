"""How each of the paper's 20 tasks is laid out and done."""

from __future__ import annotations

from typing import Callable

import numpy as np

from mime_collect.sim.choreography import TABLE_Z, Choreography
from mime_collect.sim.raycast import BOX, CYLINDER
from mime_collect.sim.script import BOTH, UP, Script


def _pour(s: Script) -> None:
    cup, bowl = s.thing(CYLINDER, (0.03, 0.03, 0.05)), s.beside(CYLINDER, (0.06, 0.06, 0.025))
    start = s.where(cup)
    s.grasp(cup)
    s.carry_over(bowl, 0.12, 0.06 * s.inward)
    tilt = s.inward * s.way.uniform(0.8, 1.1)
    s.go(0, 0, 0, 0, tilt, seconds=1.0)
    s.go(0, 0, 0, 0, -tilt)
    s.approach({s.hand: start})
    s.let_go()


def _stir(s: Script) -> None:
    s.thing(CYLINDER, (0.075, 0.075, 0.03))
    s.grasp(s.thing(CYLINDER, (0.008, 0.008, 0.08)), above=0.05)
    turns = np.linspace(0, s.way.choice([-1, 1]) * 2 * np.pi * s.way.integers(2, 4), 19)
    for step in np.diff(s.way.uniform(0.03, 0.045) * np.exp(1j * turns)):
        s.go(step.real, step.imag, seconds=0.16)
    s.let_go()


def _pass(s: Script) -> None:
    baton, other = s.thing(CYLINDER, (0.02, 0.02, 0.06)), 1 - s.hand
    s.grasp(baton, above=0.03)
    meeting = np.array([s.way.uniform(0.58, 0.68), 0.0, TABLE_Z + 0.2])
    apart = np.array([0, 0.03 * s.inward, 0])
    s.reach({s.hand: meeting - apart, other: meeting + 4 * apart})
    s.reach({other: meeting + apart})
    s.grip([other], 30)
    s.let_go()
    s.attach(other, baton)
    s.move({s.hand: [0, -0.1 * s.inward], other: [0, 0.18 * s.inward, -0.11]})
    s.let_go(other)


def _stack(s: Script) -> None:
    top, base = s.block(), s.beside(BOX, (0.035, 0.035, 0.03))
    s.grasp(top)
    s.carry_over(base, 0.12)
    s.go(0, 0, 2 * s.half(base)[2] - 0.12, seconds=0.8)
    s.let_go()


def _place_in_box(s: Script) -> None:
    item, box = s.block(), s.beside(BOX, (0.08, 0.07, 0.035))
    s.grasp(item)
    s.carry_over(box, 0.16)
    s.go(0, 0, -0.135)
    s.let_go()


def _open_bottle(s: Script) -> None:
    s.y *= 0.4
    bottle, other = s.thing(CYLINDER, (0.032, 0.032, 0.07)), 1 - s.hand
    cap = s.thing(CYLINDER, (0.018, 0.018, 0.012), on=2 * s.half(bottle)[2])
    s.move({other: [0, 0, 0, 0, -0.8 * s.inward]})
    s.approach({other: s.where(bottle)})
    s.grip([other], 55)
    s.approach({s.hand: s.where(cap)})
    for _ in range(s.way.integers(1, 3)):
        s.grip([s.hand], 25)
        s.go(0, 0, 0, 0.9)
        s.grip([s.hand], 100)
        s.go(0, 0, 0, -0.9)
    s.grip([s.hand], 25)
    s.attach(s.hand, cap)
    s.go(0, 0, 0.07)
    s.grip([other], 100)


def _rotate(s: Script) -> None:
    s.grasp(s.thing(BOX, (0.06, 0.022, 0.025), yaw=s.yaw))
    turn = -np.sign(s.frames[-1][s.hand, 3]) * s.way.uniform(1.0, 1.6)
    s.go(0, 0, 0, turn, seconds=1.3)
    s.let_go()


def _wipe(s: Script) -> None:
    s.grasp(s.thing(BOX, (0.055, 0.055, 0.008), yaw=s.yaw), above=0.01)
    stroke = s.way.uniform(0.1, 0.16) * s.inward
    for index in range(2 * s.way.integers(2, 4)):
        s.go(s.way.normal(0, 0.012), stroke * (-1) ** index)
    s.let_go()


def _press_buttons(s: Script) -> None:
    s.thing(BOX, (0.04, 0.11, 0.008))
    keys = [s.thing(CYLINDER, (0.016, 0.016, 0.006), 0, dy, on=0.014) for dy in (-0.06, 0, 0.06)]
    s.hover *= 0.5
    for key in s.way.permutation(keys)[: s.way.integers(2, 4)]:
        s.approach({s.hand: s.where(key)})
        s.go(0, 0, s.hover)


def _close_book(s: Script) -> None:
    s.thing(BOX, (0.09, 0.06, 0.012), 0, 0.06)
    cover = s.thing(BOX, (0.09, 0.06, 0.004), 0, -0.06)
    s.approach({s.hand: s.where(cover) - [0, 0.06 * s.inward, 0]})
    for step in np.diff(-0.06 * np.exp(-1j * np.linspace(0, np.pi, 6))):
        dy, dz = step.real * s.inward, step.imag + 0.005
        s.move({s.hand: [0, 1.6 * dy, 2 * dz], cover: [0, dy, dz, 0, -s.inward * np.pi / 5]}, 0.3)


def _pick_one_hand(s: Script) -> None:
    s.grasp(s.block())
    s.go(0, 0, s.way.uniform(0.1, 0.18))
    s.go(seconds=0.4)


def _pick_two_hands(s: Script) -> None:
    crate = s.crate()
    side = np.array([0, s.half(crate)[1] + 0.012, 0])
    s.approach({0: s.where(crate) + 1.5 * side, 1: s.where(crate) - 1.5 * side})
    s.reach({0: s.where(crate) + side, 1: s.where(crate) - side})
    s.attach(0, crate)
    height = s.way.uniform(0.08, 0.15)
    s.shift(BOTH, 0, 0, height, seconds=0.8)
    s.shift(BOTH, 0, 0, -height, seconds=0.8)
    s.detach(0)


def _poke(s: Script) -> None:
    s.slide(s.block(), [s.hand], s.way.uniform(0.02, 0.045))
    s.go(-0.05)


def _toy_car(s: Script) -> None:
    s.grasp(s.thing(BOX, (0.025, 0.05, 0.02), yaw=s.yaw))
    bend = s.way.choice([-1, 1]) * s.way.uniform(0.04, 0.07)
    for swing in (1, -1, -1, 1):
        s.go(bend * swing, 0.055 * s.inward, 0, 0.25 * swing, seconds=0.5)
    s.let_go()


def _roll(s: Script) -> None:
    pin = s.thing(CYLINDER, (0.025, 0.025, 0.09), tilt=np.pi / 2)
    s.approach({s.hand: s.where(pin) + UP * 0.028})
    stroke = s.way.uniform(0.07, 0.11)
    for index in range(s.way.integers(3, 6)):
        s.move({s.hand: [stroke * (-1) ** index], pin: [stroke / 2 * (-1) ** index]}, 0.5)


def _drop(s: Script) -> None:
    item = s.block()
    s.grasp(item)
    height = s.way.uniform(0.12, 0.2)
    s.go(0, s.way.uniform(0, 0.12) * s.inward, height)
    s.let_go()
    s.move({item: [0, 0, -height, 0.4]})


def _sliding(two_hands: bool, direction: int) -> Callable[[Script], None]:
    def script(s: Script) -> None:
        s.x -= 0.03 * direction
        body = s.crate() if two_hands else s.block()
        s.slide(body, BOTH if two_hands else [s.hand], direction * s.way.uniform(0.09, 0.16), 1.1)

    return script


SCRIPTS: dict[str, Callable[[Script], None]] = {
    "pour": _pour,
    "stir": _stir,
    "pass": _pass,
    "stack": _stack,
    "place-in-box": _place_in_box,
    "open-bottle": _open_bottle,
    "push": _sliding(False, 1),
    "rotate": _rotate,
    "wipe": _wipe,
    "press-buttons": _press_buttons,
    "close-book": _close_book,
    "pick-one-hand": _pick_one_hand,
    "pick-two-hands": _pick_two_hands,
    "poke": _poke,
    "pull-two-hands": _sliding(True, -1),
    "push-two-hands": _sliding(True, 1),
    "toy-car": _toy_car,
    "roll": _roll,
    "drop": _drop,
    "pull-one-hand": _sliding(False, -1),
}


def choreograph(
    task: str, scene_seed: int, way_seed: int, take_seed: int = 0, misplacement_m: float = 0.0
) -> Choreography:
    """One way to do `task` in one scene. A lab's own task is mimed as picking something up."""
    scene, way, chance = (
        np.random.default_rng([role, seed])
        for role, seed in enumerate((scene_seed, way_seed, take_seed))
    )
    script = Script(scene, way, chance, misplacement_m)
    SCRIPTS.get(task, _pick_one_hand)(script)
    script.withdraw()
    return script
