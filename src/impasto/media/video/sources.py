"""Opening any source of frames: a clip, an animation, a pipe or a camera."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from impasto.errors import ImpastoError, errors_about
from impasto.media.formats import PICTURE_SUFFIXES
from impasto.media.images import read_picture
from impasto.media.opening import decoding, open_picture, opened_file
from impasto.media.picture import Picture, resize
from impasto.media.pixels import from_pil
from impasto.media.sequences import frames_of, is_pattern
from impasto.media.sizes import Size, size_of
from impasto.media.video.clip import SEQUENCE_RATE, Clip, Excerpt, Frame
from impasto.media.video.decoding import decoded
from impasto.media.video.timing import at_rate
from impasto.opencv import cv2

MILLISECOND = Fraction(1, 1000)
CAMERA_RATE = Fraction(30)
"""The frame rate that is assumed for a camera. Its frames are timed as they are taken."""


@contextmanager
def open_clip(path: Path, excerpt: Excerpt, planar: bool = False) -> Iterator[Clip]:
    """Open a video, an animation or an image sequence. See `decoded` for `planar`."""
    with errors_about(path), ExitStack() as opened:
        if is_pattern(path):
            yield _sequence(frames_of(path), excerpt)
            return
        if path.suffix.lower() in PICTURE_SUFFIXES:
            file = opened.enter_context(opened_file(path))
            with decoding():
                clip = _animation(open_picture(file, path.suffix), excerpt)
        else:
            clip = opened.enter_context(decoded(path, excerpt, planar))
        yield _numbered(clip, excerpt)


def _numbered(clip: Clip, excerpt: Excerpt) -> Clip:
    """Resample a clip to the excerpt's rate, and number its frames from 1 at the clip's start."""
    if rate := excerpt.exact_rate:
        clip.frames = at_rate(clip.frames, rate)
        clip.rate = rate
        clip.time_base = 1 / rate
    first = math.ceil(excerpt.begin * clip.rate) + 1
    clip.frames = (replace(frame, number=n) for n, frame in enumerate(clip.frames, first))
    return clip


def _sequence(paths: dict[int, Path], excerpt: Excerpt) -> Clip:
    if not paths:
        raise ImpastoError("no files fit this pattern")
    for number, following in pairwise(paths):
        if following != number + 1:
            raise ImpastoError(f"frame {number + 1} of this sequence is missing")
    rate = excerpt.exact_rate or Fraction(SEQUENCE_RATE)
    first = read_picture(paths[min(paths)])
    size = excerpt.size(first.size)
    begin = math.ceil(excerpt.begin * rate) / rate

    def frames() -> Iterator[Frame]:
        for index, (number, path) in enumerate(paths.items()):
            if excerpt.is_over(index / rate):
                return
            if index / rate >= excerpt.begin:
                picture = read_picture(path)
                if picture.size != first.size:
                    raise ImpastoError("it has another size than the sequence's first frame", path)
                yield replace(_frame(picture, size, index / rate - begin, 1 / rate), number=number)

    seconds = excerpt.seconds(float(len(paths) / rate))
    return Clip(frames(), size, 1 / rate, rate, seconds, transparent=first.is_transparent)


def _frame(picture: Picture, size: Size, time: Fraction, duration: Fraction) -> Frame:
    alpha = None if picture.alpha is None else resize(picture.alpha, size)
    return Frame(resize(picture.rgb, size), time, duration, alpha)


@contextmanager
def open_pipe(excerpt: Excerpt, planar: bool = False) -> Iterator[Clip]:
    # Unbuffered, so that a read returns what has come and does not wait for more.
    pipe = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
    with errors_about("standard input"), decoded(pipe, excerpt, planar) as clip:
        yield _numbered(clip, excerpt)


def _animation(image: Image.Image, excerpt: Excerpt) -> Clip:
    plays = _play_count(image)
    first_picture = from_pil(image)
    size = excerpt.size(first_picture.size)
    count = getattr(image, "n_frames", 1)
    first_duration = _frame_duration(image)

    def frames() -> Iterator[Frame]:
        clock = Fraction(0)
        with decoding():
            for still in ImageSequence.Iterator(image):
                if excerpt.is_over(clock):
                    return
                still.load()
                if clock >= excerpt.begin:
                    yield _frame(
                        from_pil(still), size, clock - excerpt.begin, _frame_duration(still)
                    )
                clock += _frame_duration(still)

    seconds = excerpt.seconds(float(count * first_duration))
    return Clip(
        frames(),
        size,
        MILLISECOND,
        1 / first_duration,
        seconds,
        transparent=first_picture.is_transparent,
        plays=plays,
    )


def _play_count(image: Image.Image) -> int:
    """Return how many times an animation plays, or 0 if it loops for ever."""
    loop: int | None = image.info.get("loop")
    if image.format != "GIF":
        return loop or 0
    # A GIF counts repeats and not plays, and without a count it plays once.
    if loop is None:
        return 1
    return loop + 1 if loop else 0


def _frame_duration(image: Image.Image) -> Fraction:
    """Return the current frame's seconds on screen. As in browsers, up to 10 ms means 100 ms."""
    delay = round(image.info.get("duration", 0))
    return (delay if delay > 10 else 100) * MILLISECOND


@contextmanager
def open_camera(number: int, excerpt: Excerpt) -> Iterator[Clip]:
    """Open a camera as a clip that always gives its newest frame, and drops any older ones."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(number)
    is_working, newest = camera.read()
    if not is_working:
        camera.release()
        raise ImpastoError("no such camera, or another program has it", f"camera {number}")
    has_new_frame = threading.Event()
    closing = threading.Event()
    began = time.monotonic()

    def capture() -> None:
        nonlocal is_working, newest
        while is_working and not closing.is_set():
            has_new_frame.set()
            is_working, image = camera.read()
            newest = image if is_working else newest
        has_new_frame.set()

    def frames(size: Size) -> Iterator[Frame]:
        while has_new_frame.wait() and is_working:
            has_new_frame.clear()
            clock = round(1000 * (time.monotonic() - began)) * MILLISECOND
            if excerpt.is_over(clock):
                return
            rgb = np.ascontiguousarray(newest[..., ::-1])
            yield Frame(resize(rgb, size), clock, 1 / CAMERA_RATE)

    capture_thread = threading.Thread(target=capture, daemon=True)
    capture_thread.start()
    try:
        size = excerpt.size(size_of(newest))
        yield _numbered(Clip(frames(size), size, MILLISECOND, CAMERA_RATE, live=True), excerpt)
    finally:
        closing.set()
        capture_thread.join()
        camera.release()
