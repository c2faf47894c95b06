"""Opening any source of frames: a clip, an animation, a pipe or a camera."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fractions import Fraction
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


@contextmanager
def open_clip(path: Path, excerpt: Excerpt, planar: bool = False) -> Iterator[Clip]:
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
    """At the excerpt's rate, with frames that count from 1 at the start of the whole clip."""
    if rate := excerpt.exact_rate:
        clip.frames, clip.rate, clip.time_base = at_rate(clip.frames, rate), rate, 1 / rate
    first = math.ceil(excerpt.begin * clip.rate) + 1
    clip.frames = (replace(frame, number=n) for n, frame in enumerate(clip.frames, first))
    return clip


def _sequence(paths: dict[int, Path], excerpt: Excerpt) -> Clip:
    if not paths:
        raise ImpastoError("no files fit this pattern")
    if missing := next(
        (number + 1 for number in list(paths)[:-1] if number + 1 not in paths), None
    ):
        raise ImpastoError(f"frame {missing} of this sequence is missing")
    rate, first = excerpt.exact_rate or Fraction(SEQUENCE_RATE), read_picture(paths[min(paths)])
    size = excerpt.size(first.size)

    def frames() -> Iterator[Frame]:
        for index, (number, path) in enumerate(paths.items()):
            if excerpt.is_over(index / rate):
                return
            if index / rate >= excerpt.begin:
                picture = read_picture(path)
                if picture.size != first.size:
                    raise ImpastoError("it has another size than the sequence's first frame", path)
                yield replace(_frame(picture, size, index / rate - begin, 1 / rate), number=number)

    begin, seconds = (
        math.ceil(excerpt.begin * rate) / rate,
        excerpt.seconds(float(len(paths) / rate)),
    )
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
    # A GIF counts repeats, and without a count plays once. The other formats count plays.
    loop = image.info.get("loop")
    plays = (1 if loop is None else loop and loop + 1) if image.format == "GIF" else loop or 0
    opening = from_pil(image)
    size, transparent = excerpt.size(opening.size), opening.is_transparent
    count, first = getattr(image, "n_frames", 1), _delay(image)

    def frames() -> Iterator[Frame]:
        clock = Fraction(0)
        with decoding():
            for still in ImageSequence.Iterator(image):
                if excerpt.is_over(clock):
                    return
                still.load()
                if clock >= excerpt.begin:
                    yield _frame(from_pil(still), size, clock - excerpt.begin, _delay(still))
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
        yield _numbered(Clip(frames(size), size, MILLISECOND, Fraction(30), live=True), excerpt)
    finally:
        closing.set()
        watcher.join()
        camera.release()
