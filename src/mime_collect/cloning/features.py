"""Each take's features, computed once for each encoder and trim, and cached in the dataset."""

from __future__ import annotations

import atexit
import hashlib
import logging
import os
import shutil
import tempfile
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Sequence

import loky
import numpy as np
import safetensors.numpy
import torch

from mime_collect.cloning import inputs
from mime_collect.cloning.encoders import EncoderNames, encoder_identity, load_encoder
from mime_collect.cloning.objects import RgbdFrame, boxes_in, to_rows
from mime_collect.cloning.watching import watch
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError
from mime_collect.runtime.files import write_whole
from mime_collect.runtime.model_files import Arrays
from mime_collect.runtime.parallel import LOCAL, Workers
from mime_collect.storage.layout import Layout
from mime_collect.version import VERSION

# Raise it when the same inputs come to give other features, checkpoints or scores.
CACHE_VERSION = 3
BATCH = 16  # VGG's last layers cost as much for one image as for many
_GPU_BYTES_A_PROCESS = 3 * 10**9
_log = logging.getLogger(__name__)


class _Extraction(NamedTuple):
    """One take's features by one encoder, and the file that caches them."""

    demo: Demo
    take_name: str
    encoder: str | None  # without one, what is measured in the images
    path: Path


def cache_layout(dataset: Dataset) -> Layout:
    """The dataset's own, or a temporary one if that is not ours to write."""
    layout = dataset.layout
    folders = (layout.demo_caches, layout.cache, layout.root)
    deepest = next((folder for folder in folders if folder.exists()), layout.root)
    return layout if os.access(deepest, os.W_OK) else _temporary_layout(layout.root)


@lru_cache(maxsize=None)
def _temporary_layout(root: Path) -> Layout:
    _log.warning("%s is read-only, so features and checkpoints last only for this run", root)
    folder = tempfile.mkdtemp(prefix="mime-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Layout(Path(folder))


def cache_key(*sources: object) -> str:
    """Names what is computed from `sources` by this release, these libraries and this device."""
    software = (CACHE_VERSION, VERSION, np.__version__, torch.__version__)
    named = repr((software, torch.cuda.is_available(), sources))
    return hashlib.sha256(named.encode()).hexdigest()[:16]


def video_features(video: inputs.VideoSample, encoder: str | None) -> Arrays:
    if encoder:
        return load_encoder(encoder).video([frame.rgb for frame in video.frames])
    return {**watch(video.frames), "duration_s": np.array([video.duration_s])}


def scene_features(scenes: Sequence[RgbdFrame], encoder: str | None) -> list[Arrays]:
    if encoder and scenes:
        return load_encoder(encoder).scenes([scene.rgb for scene in scenes])
    found = [
        {"scene_objects": to_rows(boxes_in(s))} if s.view and s.view.surface else {} for s in scenes
    ]
    return [{**objects, "robot": scene.robot.as_array()} for objects, scene in zip(found, scenes)]


def _compute(batch: Sequence[_Extraction]) -> list[str]:
    """Fill the cache for takes of one kind. Returns what is wrong with those that it cannot."""
    encoder, problems, scenes = batch[0].encoder, [], {}
    for demo, take_name, _, path in batch:
        try:
            take = demo.take(take_name)
            if take.kind == "robot":
                scenes[path] = inputs.take_scene(take, not encoder)
                continue
            video = inputs.take_video(take, not encoder)
        except MimeError as error:
            problems.append(str(error))
        else:
            write_whole(path, safetensors.numpy.save(video_features(video, encoder)), durable=False)
    for path, features in zip(scenes, scene_features(list(scenes.values()), encoder)):
        write_whole(path, safetensors.numpy.save(features), durable=False)
    return problems


def _read(path: Path) -> Arrays | None:
    try:
        return safetensors.numpy.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError):
        return None


def _within_gpu_memory(workers: Workers) -> Workers:
    """Each process puts its own encoder on the GPU, so one a core may not fit."""
    if workers.jobs or not torch.cuda.is_available():
        return workers
    room = torch.cuda.mem_get_info()[0] // _GPU_BYTES_A_PROCESS
    return workers._replace(jobs=max(min(room, loky.cpu_count()), 1))


def _extraction(cache: Layout, demo: Demo, take_name: str, encoder: str | None) -> _Extraction:
    take = demo.take(take_name)
    # A calibration may be made after a take, and changes where its depth lies.
    method = encoder_identity(encoder) if encoder else take.calibration and take.calibration.id
    key = cache_key(take.header.sha256, take.trim, method)
    name = f"{take_name}-{'encoded' if encoder else 'measured'}-{key}.safetensors"
    return _Extraction(demo, take_name, encoder, cache.demo_cache(demo.id) / name)


def demo_features(
    dataset: Dataset, demos: Sequence[Demo], encoders: EncoderNames | None, workers: Workers = LOCAL
) -> list[Arrays | None]:
    """Of each demo's human video and first robot scene; None, with a warning, where one is missing."""
    videos = [(demo.human or demo.robot[0]).name for demo in demos]
    scenes = [demo.robot[0].name for demo in demos]
    passes: list[tuple[str, list[str], str | None]] = [
        ("Measuring videos", videos, None),
        ("Measuring scenes", scenes, None),
    ]
    if encoders:
        workers = _within_gpu_memory(workers)
        passes += [
            ("Video features", videos, encoders.clip),
            ("Scene features", scenes, encoders.scene),
        ]
    cache = cache_layout(dataset)
    features: dict[int, Arrays] = {row: {} for row in range(len(demos))}
    for label, takes, encoder in passes:
        wanted = {row: _extraction(cache, demos[row], takes[row], encoder) for row in features}
        found = {row: _read(one.path) for row, one in wanted.items()}
        missing = [one for row, one in wanted.items() if found[row] is None]
        batches = [missing[start : start + BATCH] for start in range(0, len(missing), BATCH)]
        for problem in chain.from_iterable(workers.map(_compute, batches, label, "batch")):
            _log.warning("left out: %s", problem)
        for row, one in wanted.items():
            more = found[row] or _read(one.path)
            if more is None:
                del features[row]
            else:
                features[row].update(more)
    return [features.get(row) for row in range(len(demos))]
