"""Commands for policies."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, List, Literal, Optional

import typer
from typing_extensions import Annotated

from mime_collect.cli.app import RigFile, app, open_dataset, print_table
from mime_collect.errors import MimeError

if TYPE_CHECKING:
    from mime_collect.dataset.dataset import Dataset


@app.command()
def serve(
    checkpoint: Annotated[
        Path,
        typer.Argument(metavar="CHECKPOINT", help="A run of lerobot-train, or one checkpoint."),
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="Where to listen. Whoever can reach it may use the policy.")
    ] = "127.0.0.1",
    export: Annotated[
        Optional[Path],
        typer.Option(metavar="DIR", help="What it was trained on, if that has moved."),
    ] = None,
) -> None:
    """Serve a LeRobot checkpoint to `mime run`, from LeRobot's environment."""
    from mime_collect.policy import protocol
    from mime_collect.policy.checkpoint import LeRobotPolicy

    policy = LeRobotPolicy(checkpoint, export)
    protocol.serve(policy, port, host, **policy.metadata)


@app.command()
def run(
    servers: Annotated[
        List[str],
        typer.Argument(metavar="ws://HOST:PORT...", help="Several take turns, in a hidden order."),
    ],
    dataset: Annotated[
        Path, typer.Option(metavar="DIR", help="It gives the scenes, and stores the rollouts.")
    ],
    task: Annotated[str, typer.Option(metavar="SLUG")],
    episodes: Annotated[
        Optional[int], typer.Option(min=1, max=10_000, help="In all; by default, 10 a server.")
    ] = None,
    rig: RigFile = None,
    participant: Annotated[
        Optional[str], typer.Option(metavar="NAME", help="Who stands by, and may take over.")
    ] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="In physics, with no ROS and no buttons.")
    ] = False,
    take_over: Annotated[
        bool,
        typer.Option("--take-over", help="The simulated person finishes each episode that fails."),
    ] = False,
    driver: Literal["auto", "sdk", "topics"] = "auto",
) -> None:
    """Let served policies try a task, store each episode as a rollout, and score them."""
    from mime_collect.capture.rig import load_rig
    from mime_collect.policy.schedule import schedule, served_policies
    from mime_collect.quality.scores import HEADINGS, scores

    if take_over and not simulated:
        raise MimeError("--take-over needs --simulated; on the robot, squeeze a cuff to take over")
    stored, limit_rad_s = open_dataset(dataset), load_rig(rig).speed_limit_rad_s
    task, earlier = stored.task_slug(task), {demo.id for demo in stored}
    demos = stored.select(task=task)
    with ExitStack() as connections:
        policies = served_policies(servers, demos, stored.instruction(task), connections)
        turns = schedule(policies, demos, episodes or 10 * len(servers))
        try:
            if simulated:
                from mime_collect.sim.corpus import run_simulated

                run_simulated(stored, task, turns, limit_rad_s, take_over)
            else:
                from mime_collect.ros.standalone import run_live

                run_live(stored, task, _bystander(stored, participant), turns, rig, driver)
        finally:  # what was stored counts, however the run has ended
            names = {policy.name for policy in policies}
            if new := [d for d in stored if d.policy in names and d.id not in earlier]:
                print_table(HEADINGS, [score.cells() for score in scores(new)])


def _bystander(dataset: "Dataset", name: Optional[str]) -> str:
    """They are filmed, so a study that asks for consent needs theirs."""
    from mime_collect.people.identity import UNKNOWN

    person = dataset.roster.find(name) if name else None
    if dataset.asks_consent and not (person and person.consented(dataset.settings.consent)):
        raise MimeError(
            "whoever stands by is filmed, and this study asks for consent; "
            "give --participant with the name of someone who has agreed at the station"
        )
    return name or UNKNOWN
