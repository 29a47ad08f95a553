"""Commands for trying the paper's experiments as a whole."""

import typer
from typing_extensions import Annotated

from mime_collect.cli.app import SIMULATED, Folder, Jobs, Out, Scheduler, Seed, app, open_dataset
from mime_collect.cli.cloning import ClipEncoder, Epochs, Repeats, SceneEncoder, encoder_names


@app.command()
def simulate(
    folder: Folder,
    per_task: Annotated[int, typer.Option(min=1, max=10000, help="Demos of each of the 20 tasks.")],
    seed: Seed = 0,
    no_video: Annotated[bool, typer.Option("--no-video", help="Only joints and grippers.")] = False,
    width: Annotated[
        int, typer.Option(min=64, max=1280, help="Of the head camera, in pixels.")
    ] = 320,
    jobs: Jobs = 0,
) -> None:
    """Write a simulated dataset, with verdicts and splits. A run that was cut short resumes."""
    from mime_collect.parallel import Workers
    from mime_collect.sim.corpus import simulate as write_corpus

    added = write_corpus(
        open_dataset(folder, create=True),
        per_task,
        seed,
        None if no_video else width,
        Workers(jobs),
    )
    print(f"added {added} simulated demos to {folder}")


@app.command()
def reproduce(
    folder: Folder,
    out: Out,
    clip_encoder: ClipEncoder = None,
    scene_encoder: SceneEncoder = None,
    repeats: Repeats = 3,
    epochs: Epochs = None,
    seed: Seed = 0,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """Run every experiment of the MIME paper's section 4, and write one page and results.json."""
    dataset = open_dataset(folder)
    from mime_collect.parallel import Workers
    from mime_collect.reproduction import reproduce as run_experiments

    results = run_experiments(
        dataset,
        out,
        encoder_names(clip_encoder, scene_encoder),
        repeats,
        seed,
        epochs,
        Workers(jobs, scheduler),
    )
    for name, scores in results["recognition"]["methods"].items():
        print(f"recognition, {name}: {scores['accuracy']:.1%}")
    for name, scores in (results["cloning"] or {"methods": {}})["methods"].items():
        print(
            f"cloning, {name}: MSE {scores['mse']:.4f}; {scores['mse_min']:.4f} against the nearest truth"
        )
    print(SIMULATED * results["simulated"] + f"See {out / 'index.html'}")
