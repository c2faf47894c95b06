"""From a clip's file, or an image sequence, to the file or sequence of its painted frames."""

import hashlib
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from impasto.errors import ImpastoError, cause_of
from impasto.media.files import unused_name, written_atomically
from impasto.media.formats import CLIP_CONTAINERS, Codec, clip_container
from impasto.media.sequences import files_of, is_pattern
from impasto.media.video.clip import Clip, Excerpt, Frame
from impasto.media.video.encoding import ClipWriter
from impasto.media.video.sequence_writer import SequenceWriter
from impasto.media.video.sources import open_clip
from impasto.media.video.timing import with_matte
from impasto.painting.pipeline import Pipeline
from impasto.painting.video.clips import FrameMaker, paint_clip
from impasto.painting.video.frames import FramePainter
from impasto.painting.video.repaint import KEY_INTERVAL
from impasto.progress import Report

WARM_UP_FRAMES = 2 * KEY_INTERVAL
"""Steadying remembers this many frames, so a resumed sequence paints them again, unsaved."""


def paint_clip_file(
    pipeline: Pipeline,
    mask: np.ndarray | None,
    matte: Path | None,
    source: Path,
    target: Path,
    excerpt: Excerpt,
    force: bool,
    report: Report,
) -> None:
    """Paint a clip or sequence. `mask` serves all frames, and `matte` has a mask for each."""
    options = pipeline.options
    painter = FramePainter(pipeline, mask)
    # Halved chroma is what these formats store anyway, and half as much has to cross the bus.
    halves_chroma = target.suffix.lower() in CLIP_CONTAINERS and options.codec is None
    with ExitStack() as opened:
        planar = pipeline.device.type != "cpu" and halves_chroma
        clip = opened.enter_context(open_clip(source, excerpt, planar))
        if matte:
            # A sequence has no rate of its own, and goes with the clip frame by frame.
            rate = clip.rate if is_pattern(matte) else None
            mattes = opened.enter_context(open_clip(matte, replace(excerpt, rate=rate)))
            mattes.sounds = []
            clip.frames = with_matte(clip.frames, mattes.frames, matte)
        if not is_pattern(target):
            record(painter, clip, target, force, report, source, options.codec, options.quality)
            return
        if options.codec:
            raise ImpastoError("an image sequence has no codec", target)
        drawn = None if mask is None else hashlib.sha256(mask.tobytes()).hexdigest()
        job = options, pipeline.method.label, excerpt, drawn, stamp_of(source), stamp_of(matte)
        writer = SequenceWriter(target, clip, repr(job), options.quality, force)
        record_sequence(painter, clip, writer, report, source)


def stamp_of(source: Path | None) -> list[tuple[str, int]]:
    """Enough to tell a clip or sequence from another, even if its folder has moved."""
    return [(path.name, path.stat().st_size) for path in files_of(source)] if source else []


def record(
    maker: FrameMaker,
    clip: Clip,
    target: Path,
    force: bool,
    report: Report,
    source: Path | str,
    codec: Codec | None = None,
    quality: int | None = None,
) -> None:
    """Make a clip's file. Whatever stops it, what is done is kept under another name."""
    with written_atomically(target, force=force) as draft:
        writer = ClipWriter(draft, clip_container(target), clip, codec, quality)
        try:
            paint_clip(maker, clip, writer.write, report, source)
            _check_count(writer.count, source)
        except OSError:
            # The source's own are `ImpastoError`s by now, so it is the draft that failed.
            writer.abandon()
            raise
        except (KeyboardInterrupt, Exception) as stop:
            if not writer.count:
                writer.abandon()
                raise
            writer.close(whole=False)
            kept = draft.replace(unused_name(target, "partial"))
            raise _with_note(stop, f"the finished part is in {kept}", source) from stop
        writer.close(whole=True)


def record_sequence(
    maker: FrameMaker, clip: Clip, writer: SequenceWriter, report: Report, source: Path
) -> None:
    """Make an image sequence, or the rest of one."""
    # It begins at a key frame, so that the strokes change as they would have.
    skipped = max(writer.done - WARM_UP_FRAMES, 0) // KEY_INTERVAL * KEY_INTERVAL
    clip.frames = islice(clip.frames, skipped, None)
    clip.sounds = []
    already_written = writer.done - skipped

    def write(frame: Frame) -> None:
        nonlocal already_written
        if already_written > 0:
            already_written -= 1
        else:
            writer.write(frame)

    try:
        paint_clip(maker, clip, write, report, source)
        _check_count(writer.count, source)
    except (KeyboardInterrupt, Exception) as stop:
        if not writer.count:
            raise
        note = f"the same command carries on after {writer.count} frames"
        raise _with_note(stop, note, source) from stop
    writer.finish()


def _check_count(frames: int, source: Path | str) -> None:
    if not frames:
        raise ImpastoError("it has no frames in that stretch", source)


def _with_note(stop: KeyboardInterrupt | Exception, note: str, source: Path | str) -> BaseException:
    if isinstance(stop, KeyboardInterrupt):
        return KeyboardInterrupt(note)
    return ImpastoError(f"{cause_of(stop)}; {note}", getattr(stop, "file", None) or source)
