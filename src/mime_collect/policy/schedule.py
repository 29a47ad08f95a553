"""Which policy tries which scene, so that several can be compared fairly."""

from __future__ import annotations

import random
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from typing import NamedTuple, Sequence

import numpy as np

from mime_collect.dataset.demo import Demo
from mime_collect.policy.policies import Metadata, Observation, Policy, served_schema
from mime_collect.policy.protocol import RemotePolicy

_LONGEST_NAME = 120


class Turn(NamedTuple):
    policy: Policy
    scene: Demo | None  # the episode starts as this demo did; None if no demo is held out


def served_policies(
    urls: Sequence[str], demos: Sequence[Demo], prompt: str, connections: ExitStack
) -> list[Policy]:
    """Each is named as its server says, or else by its address, since scores go by name."""
    clients = [connections.enter_context(closing(RemotePolicy(url))) for url in urls]
    names = [str(client.metadata.get("name") or client.url) for client in clients]
    policies = []
    for client, name in zip(clients, names):
        name = name if names.count(name) == 1 or name == client.url else f"{name} at {client.url}"
        name = "".join(filter(str.isprintable, name))[-_LONGEST_NAME:] or client.url
        act, schema = partial(_actions_of, client), served_schema(demos, client.metadata)
        history = Metadata.checked(client.metadata).history
        policies.append(Policy(act, schema, name, prompt, history=history))
    return policies


def _actions_of(client: RemotePolicy, seen: Observation) -> object:
    return np.asarray(client(seen))  # so that a None is a wrong shape, and not the policy's end


def schedule(policies: Sequence[Policy], demos: Sequence[Demo], episodes: int) -> list[Turn]:
    """In each round all policies get the same held-out scene, in an order that nobody knows."""
    sound = [demo for demo in demos if demo.complete and demo.status in ("accepted", "pending")]
    held_out = [demo for split in ("test", "val") for demo in sound if demo.split == split]
    scenes, shuffler = cycle(held_out), random.SystemRandom()
    turns: list[Turn] = []
    while len(turns) < episodes:
        scene = next(scenes, None)
        turns += [Turn(policy, scene) for policy in shuffler.sample(policies, len(policies))]
    return turns[:episodes]
