"""The scripted participants. They have names of their own, so no person is credited with their work."""

from mime_collect.dataset.layout import Layout
from mime_collect.dataset.roster import Roster

EXPERT, NOVICE = "sim-expert", "sim-novice"


def enrol(layout: Layout) -> None:
    Roster(layout).add(EXPERT, trained=True)
    Roster(layout).add(NOVICE)
