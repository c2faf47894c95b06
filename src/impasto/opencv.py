"""OpenCV, imported without its side effect on the host's environment.

Its loader adds to LD_LIBRARY_PATH, which only the programs that the host starts later would see.
"""

import os

_before = os.environ.get("LD_LIBRARY_PATH")

import cv2  # noqa: E402

if _before is None:
    os.environ.pop("LD_LIBRARY_PATH", None)
else:
    os.environ["LD_LIBRARY_PATH"] = _before

__all__ = ["cv2"]
