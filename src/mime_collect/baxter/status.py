"""What the robot last reported, and how long ago."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import inf, nan

import numpy as np

from mime_collect.arrays import Floats
from mime_collect.baxter.grippers import OPEN, GripperStatus
from mime_collect.baxter.joints import SIDES


@dataclass
class RobotStatus:
    state_age_s: float = inf
    enabled: bool = False
    stopped: bool = False  # latched by the e-stop or a fault, until a reset
    estop_pressed: bool = False
    joints_age_s: float = inf  # since they were sent
    joints: Floats = field(default_factory=lambda: np.full(14, nan))
    head_pan: float = nan
    cuffs: dict[str, bool] = field(default_factory=dict)  # squeezed? Only sides that report
    grippers: dict[str, GripperStatus] = field(default_factory=dict)
    simulated: bool = False

    @property
    def openings(self) -> list[float]:
        """Both grippers' positions. One that does not report is taken as open."""
        return [self.grippers[side].position if side in self.grippers else OPEN for side in SIDES]

    @property
    def cups(self) -> list[str]:
        """The sides with a suction gripper."""
        return [side for side, gripper in self.grippers.items() if gripper.kind == "suction"]
