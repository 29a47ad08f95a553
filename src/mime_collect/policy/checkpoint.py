"""A checkpoint of `lerobot-train` as a policy. It runs in LeRobot's environment."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from lerobot.configs import PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from torch import cat, device, inference_mode

from mime_collect.errors import MimeError
from mime_collect.policy.protocol import Message

_IMAGES = "observation.images."


class LeRobotPolicy:
    """`folder` is a training run, one of its checkpoints, or that one's `pretrained_model`.

    A checkpoint does not know its rate or action space, so those are read from its `export`.
    """

    def __init__(self, folder: Path, export: Path | None = None) -> None:
        places = (folder / "checkpoints/last/pretrained_model", folder / "pretrained_model", folder)
        model = next((place for place in places if (place / "train_config.json").exists()), None)
        if model is None:
            raise MimeError(f"{folder} holds no checkpoint of lerobot-train")
        training = json.loads((model / "train_config.json").read_text())
        self._config = config = PreTrainedConfig.from_pretrained(model)
        self.metadata = _metadata(config, export or Path(training["dataset"]["root"] or model))
        step = model.resolve().parent if model.name == "pretrained_model" else model.resolve()
        self.metadata["name"] = f"{Path(training['output_dir']).name}/{step.name}"
        self._policy = get_policy_class(config.type).from_pretrained(model, config=config)
        on_this_computer = {"device_processor": {"device": config.device}}
        self._before, self._after = make_pre_post_processors(
            config, model, preprocessor_overrides=on_this_computer
        )

    def __call__(self, observation: Message) -> Any:
        self._policy.reset()  # a request stands alone, since the last may be of another episode
        with inference_mode():
            for earlier in observation.get("history", ()):
                # With an action left in its queue, a policy only remembers what it is shown.
                self._policy._queues["action"].append(None)
                self._policy.select_action(self._batch(earlier))
            batch = self._batch(observation)
            # Only `select_action` prepares every kind of policy's inputs. It infers once a chunk.
            steps = range(self._config.n_action_steps)
            actions = [self._after(self._policy.select_action(dict(batch))) for _ in steps]
        return cat(actions).float().numpy()

    def _batch(self, observation: Message) -> Any:
        inputs = {name: observation[name] for name in self._config.input_features}
        inputs["observation.state"] = inputs["observation.state"].astype("float32")
        where, prompt = device(self._config.device), observation.get("prompt")
        return self._before(prepare_observation_for_inference(inputs, where, prompt))


def _metadata(config: Any, export: Path) -> Message:
    if not (export / "meta/info.json").exists():
        raise MimeError(
            f"the export that it was trained on is not at {export}; name it with --export "
            "(its meta/info.json is enough)"
        )
    info = json.loads((export / "meta/info.json").read_text())
    if "space" not in info["features"]["action"]:
        raise MimeError(f"{export} does not say what its actions are; export it again")
    sizes = {name: list(feature.shape[1:]) for name, feature in config.image_features.items()}
    return {
        "rate_hz": info["fps"],
        "actions": info["features"]["action"]["space"],
        "cameras": [name[len(_IMAGES) :] for name in sizes],
        "size": next(iter(sizes.values()), None),
        "history": config.n_obs_steps - 1,
    }
