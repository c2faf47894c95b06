"""Opening any source of frames: a clip, an animation, a pipe or a camera."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from impasto.errors import ImpastoError, naming
from impasto.media.exif import upright
from impasto.media.formats import PICTURE_SUFFIXES
from impasto.media.opening import decoding, open_picture, opened_file
from impasto.media.picture import Size, resize, size_of
from impasto.media.pixels import from_pil
from impasto.media.video.clip import Clip, Excerpt, Frame
from impasto.media.video.decoding import decoded
from impasto.opencv import cv2

MILLISECOND = Fraction(1, 1000)


@contextmanager
def open_clip(path: Path, excerpt: Excerpt, planar: bool = False) -> Iterator[Clip]:
    with naming(path):
        if path.suffix.lower() in PICTURE_SUFFIXES:
            with opened_file(path) as file:
                with decoding():
                    clip = _animation(open_picture(file, path.suffix), excerpt)
                yield clip
        else:
            with decoded(path, excerpt, planar) as clip:
                yield clip


@contextmanager
def open_pipe(excerpt: Excerpt, planar: bool = False) -> Iterator[Clip]:
    # Unbuffered, so that a read returns what has come and does not wait for more.
    pipe = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
    with naming("standard input"), decoded(pipe, excerpt, planar) as clip:
        yield clip


def _animation(image: Image.Image, excerpt: Excerpt) -> Clip:
    # A GIF counts repeats, and without a count plays once. The other formats count plays.
    loop = image.info.get("loop")
    plays = (1 if loop is None else loop and loop + 1) if image.format == "GIF" else loop or 0
    size = excerpt.size(upright(image).size)
    alpha = from_pil(image).alpha
    transparent = alpha is not None and bool(alpha.min() < 255)
    count, first = getattr(image, "n_frames", 1), _delay(image)

    def frames() -> Iterator[Frame]:
        clock = Fraction(0)
        with decoding():
            for still in ImageSequence.Iterator(image):
                if excerpt.is_over(clock):
                    return
                still.load()
                if clock >= excerpt.begin:
                    picture = from_pil(still)
                    alpha = None if picture.alpha is None else resize(picture.alpha, size)
                    yield Frame(
                        resize(picture.rgb, size), clock - excerpt.begin, _delay(still), alpha
                    )
                clock += _delay(still)

    seconds = excerpt.seconds(float(count * first))
    return Clip(
        frames(), size, MILLISECOND, 1 / first, seconds, transparent=transparent, plays=plays
    )


def _delay(image: Image.Image) -> Fraction:
    """Browsers show a frame of 10 ms or less for 100."""
    delay = round(image.info.get("duration", 0))
    return (delay if delay > 10 else 100) * MILLISECOND


@contextmanager
def open_camera(number: int, excerpt: Excerpt) -> Iterator[Clip]:
    """Gives the newest frame each time, and drops those that painting had no time for."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(number)
    works, newest = camera.read()
    if not works:
        camera.release()
        raise ImpastoError("no such camera, or another program has it", f"camera {number}")
    fresh, closing, began = threading.Event(), threading.Event(), time.monotonic()

    def watch() -> None:
        nonlocal works, newest
        while works and not closing.is_set():
            fresh.set()
            works, image = camera.read()
            newest = image if works else newest
        fresh.set()

    def frames(size: Size) -> Iterator[Frame]:
        while fresh.wait() and works:
            fresh.clear()
            clock = round(1000 * (time.monotonic() - began)) * MILLISECOND
            if excerpt.is_over(clock):
                return
            yield Frame(
                resize(np.ascontiguousarray(newest[..., ::-1]), size), clock, Fraction(1, 30)
            )

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        size = excerpt.size(size_of(newest))
        yield Clip(frames(size), size, MILLISECOND, Fraction(30), live=True)
    finally:
        closing.set()
        watcher.join()
        camera.release()
