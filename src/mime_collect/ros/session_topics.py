"""The topics that make up a collection session: what a bag of one holds, and a replay plays."""

from __future__ import annotations

import re

from mime_collect.baxter import topics
from mime_collect.capture.rig import Rig

_COMMAND = re.compile(
    r"/robot/(.*/)?(\w*command\w*|set_\w+|suppress_\w+|xdisplay|\w+_publish_rate)$"
)


def session_topics(rig: Rig) -> list[str]:
    """Only what reports. A command topic is left out even if the rig names it."""
    wanted = {*topics.REPORTS, topics.SIMULATED, *(source.topic for source in rig.sources())}
    return sorted(topic for topic in wanted if not _COMMAND.match(topic))
