"""A trained model with its encoders: what is saved, loaded and asked."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence, Union

import numpy as np

from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning.encoders import EncoderNames, is_program, load_encoder
from mime_collect.cloning.features import scene_features, video_features
from mime_collect.cloning.inputs import VideoSample
from mime_collect.cloning.objects import RgbdFrame
from mime_collect.cloning.policy import POLICIES, Policy
from mime_collect.cloning.template import DemoTemplate
from mime_collect.cloning.transfer import Transfer
from mime_collect.errors import MimeError
from mime_collect.runtime.model_files import Arrays, save_model, saved_model
from mime_collect.runtime.training import best_device, from_arrays, to_arrays

Model = Union[Transfer, Policy]


def save_cloner(folder: Path, model: Model, encoders: EncoderNames, simulated: bool) -> None:
    """A network needs the `encoders` that it was trained with."""
    settings: dict[str, Any] = {"model": model.name, "simulated": simulated}
    if isinstance(model, Transfer):
        settings.update(seed=model.seed, tasks=[demo.task for demo in model.demos])
        arrays = {
            f"{row}/{name}": np.asarray(values, np.float32)
            for row, demo in enumerate(model.demos)
            for name, values in demo.arrays().items()
        }
        save_model(folder, "cloning", settings, arrays)
        return
    used = {
        role: {"name": name, "weights": load_encoder(name).fingerprint}
        for role, name in encoders._asdict().items()
    }
    settings.update(sizes=model.sizes, encoders=used, pace=model.pace)
    save_model(folder, "cloning", settings, to_arrays(model))


def features_of_scenes(scenes: Sequence[RgbdFrame], encoders: EncoderNames | None) -> list[Arrays]:
    measured = scene_features(scenes, None)
    if encoders:
        for features, encoded in zip(measured, scene_features(scenes, encoders.scene)):
            features.update(encoded)
    return measured


class Cloner:
    """`clip` and `scene` say where a network's encoders are now, if not where it was trained."""

    def __init__(self, folder: Path, clip: str | None = None, scene: str | None = None) -> None:
        self.encoders: EncoderNames | None = None
        self.model: Model
        with saved_model(folder, "cloning") as (settings, arrays):
            self.simulated: bool = settings["simulated"]
            if settings["model"] == Transfer.name:
                stored: list[Arrays] = [{} for _ in settings["tasks"]]
                for key, values in arrays.items():
                    stored[int(key.split("/")[0])][key.split("/")[1]] = values.astype(float)
                demos = list(map(DemoTemplate.restored, settings["tasks"], stored))
                self.model = Transfer(demos, settings["seed"])
                return
            self.model = POLICIES[settings["model"]](**settings["sizes"])
            self.model.pace = settings["pace"]
            from_arrays(self.model, arrays)
            self.encoders = EncoderNames(
                _same_encoder(folder, "clip", settings["encoders"]["clip"], clip),
                _same_encoder(folder, "scene", settings["encoders"]["scene"], scene),
            )
        self.model.to(best_device())

    def predict(self, video: VideoSample, scene: RgbdFrame) -> tuple[Trajectory, str]:
        """The trajectory, and a warning if the model could not fit it to the scene.

        `transfer` raises a `RefusedError` where it cannot do what the video shows.
        """
        features = {**video_features(video, None), **features_of_scenes([scene], self.encoders)[0]}
        if self.encoders:
            features.update(video_features(video, self.encoders.clip))
        if not isinstance(self.model, Transfer):
            return self.model.predict([features])[0], ""
        return self.model.predict_one(features)[:2]


def _same_encoder(folder: Path, role: str, saved: dict[str, str], given: str | None) -> str:
    if not given and is_program(saved["name"]):
        raise MimeError(
            f"{folder} needs a video model; if you trust it, pass --{role}-encoder {saved['name']}"
        )
    name = given or saved["name"]
    if load_encoder(name).fingerprint != saved["weights"]:
        raise MimeError(
            f"{name} is not the {role} encoder that {folder} was trained with, {saved['name']}"
        )
    return name
