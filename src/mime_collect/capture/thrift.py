"""Settings of a whole process that make recording cheap."""

from __future__ import annotations

import ctypes
import platform

import cv2

from mime_collect.dataset.storage.depth_coding import compile_kernels

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_REUSED_BYTES = 16 * 2**20


def prepare_to_record() -> None:
    compile_kernels()
    cv2.setNumThreads(1)  # each stream has its own thread, and OpenCV's would spin between frames
    if platform.libc_ver()[0] == "glibc":
        # rospy allocates thrice for each picture. Unless it is kept, that memory faults in anew.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _REUSED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _REUSED_BYTES)
