"""The networks, on a small simulated corpus, with the real pretrained weights."""

import html
import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download

from mime_collect import Dataset, MimeError
from mime_collect.cli import learning as commands
from mime_collect.cloning import features, inputs, training
from mime_collect.cloning.cloner import Cloner, save_cloner
from mime_collect.cloning.encoders import EncoderNames, load_encoder
from mime_collect.cloning.examples import load_examples
from mime_collect.cloning.policy import DEPARTURES
from mime_collect.dataset.take import Take
from mime_collect.exchange.exporters.mp4 import write_human_video
from mime_collect.exchange.importers.joint_csv import read_joint_csv
from mime_collect.experiments import estimates
from mime_collect.experiments.cloning import Evaluator
from mime_collect.experiments.metrics import scores
from mime_collect.experiments.reproduction import reproduce
from mime_collect.quality.reviewer import Reviewer
from mime_collect.runtime.parallel import Workers
from mime_collect.sim.corpus import simulate
from mime_collect.version import VERSION
from tests.support.takes import mime

ENCODERS = EncoderNames(scene=EncoderNames().clip)  # VGG is slow, and has one test of its own


@pytest.fixture(scope="module")
def examples(corpus):
    return load_examples(corpus, ENCODERS, ("train", "val", "test"), Workers(1))


@pytest.fixture(scope="module")
def model(corpus, examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    policy = training.train_model(
        "spatial", examples["train"], examples["val"], corpus.layout.training, epochs=6
    )
    save_cloner(folder, policy, ENCODERS, simulated=True)
    return folder


def test_reproduce_runs_every_experiment(corpus, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(estimates, "FRACTIONS", (0.5,))
    plan = estimates.EvaluationPlan(repeats=1, seed=3)
    reproduce(corpus, tmp_path / "out", ENCODERS, commands.trial_of, plan, 1, Workers(1))
    results = json.loads((tmp_path / "out/results.json").read_text())
    page = html.unescape((tmp_path / "out/index.html").read_text())
    assert (results["version"], results["seed"]) == (VERSION, 3)
    assert list(results["recognition"]["methods"]) == ["dtw", "lstm", "rocket"]
    cloning = results["cloning"]
    assert list(cloning["success"]) == [
        "average",
        "knn",
        "rigid",
        "paper",
        "spatial",
        "transfer",
    ]
    assert cloning["test_demos_with_several_truths"] == 3
    for method in cloning["methods"].values():
        assert 0 < method["mse_min"] <= method["mse"]
        assert (len(method["by_fraction"]), method["measures"]["grasp_cm"]["count"]) == (2, 2)
    assert page.count("data:image/png") == 5
    assert "from simulated data" in page
    manual = " ".join((Path(__file__).parents[2] / "docs/learning.md").read_text().split())
    assert all(departure in page and departure in manual for departure in DEPARTURES)


def test_without_depth_the_default_is_a_network_and_says_why(
    corpus, examples, tmp_path, monkeypatch, caplog
):
    dataset = Dataset(shutil.copytree(corpus.path, tmp_path / "copy"))
    for measured in dataset.path.rglob("*-measured-*"):
        measured.unlink()
    monkeypatch.setattr(Take, "table", None)
    monkeypatch.setattr(EncoderNames, "of", lambda *_: ENCODERS)
    commands.train_cloner(dataset.path, tmp_path / "model", epochs=1, jobs=1)
    commands.evaluate_cloners(dataset.path, tmp_path / "out", model=tmp_path / "model", jobs=1)
    assert "24 training demos lack depth" in caplog.text
    methods = json.loads((tmp_path / "out/results.json").read_text())["methods"]
    assert list(methods) == ["average", "knn", "spatial"]


def test_the_error_is_against_the_first_and_the_nearest_truth(examples):
    example = replace(
        examples["test"][0], truths=np.stack([np.full((50, 14), 2.0), np.full((50, 14), 0.5)])
    )
    result = scores(inputs.from_steps(np.zeros((50, 14)), 5), example)
    assert (result["mse"], result["mse_min"]) == (4, 0.25)


def test_the_papers_model_learns_from_the_video_and_reads_the_scene(corpus, examples, dataset):
    # The corpus holds out only four demos with a grasp, which is too few to give a share.
    simulate(dataset, 6, 1, 160, Workers(1), tasks=["stack", "pick-one-hand"], ideal=True)
    fresh = load_examples(dataset, ENCODERS, ("train",), Workers(1))["train"]
    policy = training.train_model("paper", examples["train"], [], corpus.layout.training, epochs=6)
    evaluator = Evaluator(
        [*examples["val"], *examples["test"], *fresh], ENCODERS, lambda take, moved_m: None
    )
    result = evaluator.summary([evaluator.run(policy, ablate=True)])
    assert result["mse"] < result["mse_videos_shuffled"]
    assert result["mse"] != result["mse_scenes_shuffled"]
    assert result["measures"]["grasped"]["value"] > 0.5
    assert sum(policy.sizes["clusters"]) == len(policy.centres) < 600


def test_grippers_that_were_not_recorded_teach_nothing(examples):
    policy = training.POLICIES["spatial"].for_data(examples["train"], 0)
    policy.loss(
        [replace(e, path=e.path._replace(grippers=None)) for e in examples["val"]]
    ).backward()
    assert not any(weights.grad.any() for weights in policy.openness.parameters())


def test_the_default_scene_encoder_is_vgg(corpus):
    (found,) = features.scene_features(
        [inputs.take_scene(corpus[0].robot[0])], EncoderNames().scene
    )
    assert (found["scene"].shape, found["layout"].shape) == ((4096,), (512, 14, 14))


@pytest.mark.parametrize("name", training.POLICIES)
def test_held_out_demos_and_second_takes_do_not_reach_the_weights(examples, tmp_path, name):
    wild = [
        replace(e, truths=e.truths + 1, features={n: v + 9 for n, v in e.features.items()})
        for e in examples["val"]
    ]
    seconded = [
        replace(e, truths=np.concatenate([e.truths, e.truths + 1])) for e in examples["train"]
    ]
    first, second = (
        training.train_model(name, *data, tmp_path, epochs=1).state_dict()
        for data in ((examples["train"], examples["val"]), (seconded, wild))
    )
    assert all(torch.equal(first[key], second[key]) for key in first)
    assert not {e.demo.id for e in examples["train"]} & {
        e.demo.id for e in (*examples["val"], *examples["test"])
    }


def test_training_resumes_to_the_same_model(examples, tmp_path, monkeypatch):
    arguments = ("spatial", examples["train"], examples["val"], tmp_path)
    epochs = []
    train_epoch = training._PolicyTrainer.train_epoch
    whole = training.train_model(*arguments, epochs=3).state_dict()

    def fail_once(trainer):
        epochs.append(trainer.epoch)
        if epochs == [0, 1, 2]:
            raise KeyboardInterrupt
        return train_epoch(trainer)

    monkeypatch.setattr("mime_collect.runtime.training.CHECKPOINT_PERIOD_S", 0)
    monkeypatch.setattr(training._PolicyTrainer, "train_epoch", fail_once)
    with pytest.raises(KeyboardInterrupt):
        training.train_model(*arguments, epochs=3)
    resumed = training.train_model(*arguments, epochs=3).state_dict()
    assert epochs == [0, 1, 2, 2]
    assert all(torch.equal(whole[key], resumed[key]) for key in whole)


def test_features_are_computed_once_for_each_trim(corpus, examples, tmp_path, monkeypatch):
    dataset = Dataset(shutil.copytree(corpus.path, tmp_path / "copy"))
    computed = []
    compute = features._compute
    monkeypatch.setattr(
        features,
        "_compute",
        lambda batch: computed.extend(one.take_name for one in batch) or compute(batch),
    )
    Reviewer(dataset, "Bo").trim(dataset[0], "human-1", (1, 3))
    for _ in range(2):
        features.demo_features(dataset, list(dataset), ENCODERS)
    assert computed == ["human-1"] * 2  # measured, and encoded


def test_of_two_human_takes_the_last_is_learnt_from_as_it_is_predicted_from(corpus, tmp_path):
    dataset = Dataset(shutil.copytree(corpus.path, tmp_path / "copy"))
    redone, other = dataset[0], dataset[-1]
    shutil.copy(other.human.path, dataset.layout.take(redone.id, "human-2"))
    (redone.path / "kept.json").unlink(missing_ok=True)
    learnt, shown = features.demo_features(dataset, [dataset[redone.id], other], ENCODERS)
    assert dataset[redone.id].human.name == "human-2"
    assert np.array_equal(learnt["clips"], shown["clips"])


def test_predict_from_a_demo_and_from_files_with_encoders_in_a_folder(
    corpus, model, tmp_path, monkeypatch
):
    demo, folder = corpus.select(split="test")[0], tmp_path / "resnet"
    write_human_video(tmp_path / "any video.mp4", demo.human)
    cv2.imwrite(str(tmp_path / "scene.png"), inputs.take_scene(demo.robot[0]).rgb[..., ::-1])
    folder.mkdir()
    for name in ("config.json", "model.safetensors"):
        shutil.copy(hf_hub_download(ENCODERS.clip, name), folder)
    stored, _ = Cloner(model).predict(inputs.demo_video(demo), inputs.take_scene(demo.robot[0]))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    mime(
        "clone",
        "predict",
        model,
        "-o",
        "out",
        "--video",
        "any video.mp4",
        "--scene",
        "scene.png",
        "--clip-encoder",
        folder,
        cwd=tmp_path,
    )
    assert (
        (read_joint_csv(tmp_path / "out/trajectory.csv").joints - stored.joints) ** 2
    ).mean() < 0.02
    assert (tmp_path / "out/trajectory.png").exists()
    with pytest.raises(MimeError, match="not the scene encoder"):
        Cloner(model, scene=EncoderNames().scene)
    with pytest.raises(MimeError, match="not a readable video"):
        inputs.file_video(folder / "config.json")


def test_missing_weights_are_an_error(tmp_path):
    shutil.copy(hf_hub_download(ENCODERS.clip, "config.json"), tmp_path)
    with pytest.raises(MimeError, match="cannot load the encoder"):
        load_encoder(str(tmp_path))


def test_an_exported_video_model_plugs_in(corpus, tmp_path):
    network = torch.nn.Sequential(
        torch.nn.Conv3d(3, 4, (2, 56, 56), (1, 56, 56)), torch.nn.Flatten()
    )
    torch.export.save(
        torch.export.export(network, (torch.zeros(1, 3, 2, 224, 224),)), tmp_path / "video.pt2"
    )
    encoders = ENCODERS._replace(clip=str(tmp_path / "video.pt2"))
    train = load_examples(corpus, encoders, ("train",), Workers(1))["train"]
    assert train[0].features["clips"].shape == (50, 64)
    save_cloner(
        tmp_path / "model",
        training.train_model("paper", train, [], tmp_path, epochs=1),
        encoders,
        simulated=True,
    )
    with pytest.raises(MimeError, match="if you trust it"):
        Cloner(tmp_path / "model")
