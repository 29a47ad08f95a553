"""How often each policy did each task, by the rollouts that were judged."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterable, NamedTuple

from mime_collect.dataset.demo import Demo
from mime_collect.runtime.estimates import Estimate, share

HEADINGS = ("policy", "task", "successes", "rate", "95% interval", "taken over", "not judged")


class PolicyScore(NamedTuple):
    policy: str
    task: str
    simulated: bool
    successes: int
    judged: int
    taken_over: int  # of the judged ones. None of them is a success
    unjudged: int

    @property
    def rate(self) -> Estimate | None:
        failures = self.judged - self.successes
        return share([1] * self.successes + [0] * failures) if self.judged else None

    def cells(self) -> list[str]:
        """Under `HEADINGS`."""
        rate = self.rate
        return [
            self.policy,
            f"{self.task} (simulated)" if self.simulated else self.task,
            f"{self.successes} of {self.judged}",
            f"{rate['value']:.0%}" if rate else "",
            f"{rate['low']:.0%} to {rate['high']:.0%}" if rate else "",
            str(self.taken_over),
            str(self.unjudged),
        ]


def scores(demos: Iterable[Demo]) -> list[PolicyScore]:
    """Of the rollouts among `demos`. A verdict does not count, or rejecting would hide a failure."""
    groups = defaultdict(list)
    for demo in demos:
        if demo.policy and demo.take_names:
            groups[demo.task, demo.simulated, demo.policy].append(demo)
    rows = []
    for (task, simulated, policy), rollouts in sorted(groups.items()):
        judged = [demo.succeeded for demo in rollouts if demo.succeeded is not None]
        taken_over, unjudged = sum(d.taken_over for d in rollouts), len(rollouts) - len(judged)
        rows.append(
            PolicyScore(policy, task, simulated, sum(judged), len(judged), taken_over, unjudged)
        )
    return rows
