"""Pictures of a MuJoCo model with no window: through OSMesa where there is one, unless MUJOCO_GL=egl."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import warnings
import zlib
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import cv2
import mujoco
import numpy as np

from mime_collect.arrays import Floats, Image
from mime_collect.errors import MimeError

_NEAR_M, _FAR_M = 0.02, 8.0
_MOST_SHAPES = 400
_of_thread = threading.local()
# Mesa looks into every thread's context as it draws, and crashes if that one is drawing too.
_DRAWING = threading.Lock()


def _has_osmesa() -> bool:
    try:
        ctypes.CDLL("libOSMesa.so.8")
    except OSError:
        return False
    return True


def _start_opengl() -> Any:
    # PyTorch loads Triton when it trains, which crashes if Mesa's copy of LLVM came first.
    if find_spec("triton"):
        import_module("triton")
    backend = mujoco  # whose own choice is the desktop's OpenGL
    if os.environ.get("MUJOCO_GL") != "egl" and _has_osmesa():
        os.environ["PYOPENGL_PLATFORM"] = "osmesa"
        # Mesa's own threads cost more than they save on pictures this simple.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        backend = import_module("mujoco.osmesa")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="glfw")
            context = backend.GLContext(1, 1)
            context.make_current()
        if backend is mujoco:  # GLFW raises nothing when it fails, so its context is tried
            mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 50).free()
    except Exception as error:  # each backend has its own
        on_linux = sys.platform == "linux"
        cure = "run: sudo apt install libosmesa6" if on_linux else "install a graphics driver"
        raise MimeError(f"the simulated cameras found no OpenGL; {cure}") from error
    context.free = lambda: None  # which would fail noisily as Python exits
    return context


class _Renderer:
    """One thread's OpenGL context. Making one is slow, so it serves one model after another."""

    def __init__(self) -> None:
        self._gl = _start_opengl()
        self._model: Any = None
        self._context: Any = None
        self._textures = 0
        self._options, self._free_camera = mujoco.MjvOption(), mujoco.MjvCamera()

    def _load(self, model: Any) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._scene = mujoco.MjvScene(model, _MOST_SHAPES)
        for effect in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = 0
        # All that the context keeps of these models is their textures.
        textures = zlib.crc32(model.tex_data)
        if self._context is None or textures != self._textures:
            if self._context is not None:
                self._context.free()
            self._context, self._textures = mujoco.MjrContext(model, 50), textures

    def render(
        self, model: Any, positions: Floats, pose: Floats, focal_px: float, size: tuple[int, int]
    ) -> tuple[Image, Image]:
        if model is not self._model:
            self._load(model)
        (width, height), data, scene, context = size, self._data, self._scene, self._context
        if width > context.offWidth or height > context.offHeight:
            mujoco.mjr_resizeOffscreen(
                max(width, context.offWidth), max(height, context.offHeight), context
            )
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        data.qpos[:] = positions
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_tendon):
            stage(model, data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._free_camera, everything, scene
        )
        for eye in scene.camera:
            eye.pos, eye.forward, eye.up = pose[:3, 3], pose[:3, 2], -pose[:3, 1]
            eye.frustum_near, eye.frustum_far = _NEAR_M, _FAR_M
            eye.frustum_top = _NEAR_M * height / 2 / focal_px
            eye.frustum_bottom = -eye.frustum_top
        scene.lights[0].dir = pose[:3, 2]  # the headlight
        viewport = mujoco.MjrRect(0, 0, width, height)
        rgb, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        mujoco.mjr_render(viewport, scene, context)
        mujoco.mjr_readPixels(rgb, depth, viewport, context)
        inverse_depth = 1 / _NEAR_M - depth * np.float32(1 / _NEAR_M - 1 / _FAR_M)
        return cv2.flip(rgb, 0), cv2.flip(inverse_depth, 0)


def _renderer() -> _Renderer:
    if not hasattr(_of_thread, "renderer"):
        _of_thread.renderer = _Renderer()
    renderer: _Renderer = _of_thread.renderer
    return renderer


def require_opengl() -> None:
    """Raise now, with the cure, if nothing could be drawn later."""
    with _DRAWING:
        _renderer()


def render(
    model: Any, positions: Floats, pose: Floats, focal_px: float, size: tuple[int, int]
) -> tuple[Image, Image]:
    """RGB and 1 / depth in metres, through a centred pinhole whose optical frame is at `pose`."""
    with _DRAWING:
        return _renderer().render(model, positions, pose, focal_px, size)
