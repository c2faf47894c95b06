"""`impasto mask`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import impasto
from impasto.cli.batch import Batch, Output
from impasto.cli.jobs import Job
from impasto.cli.process import loading
from impasto.errors import ImpastoError
from impasto.masks.options import MaskOptions
from impasto.media.files import with_ending, written_atomically
from impasto.media.formats import CLIP_SUFFIXES, PICTURE_SUFFIXES
from impasto.progress import Report


def mask(
    inputs: list[Path],
    /,
    *,
    output: Output = None,
    options: Annotated[MaskOptions, Parameter(name="*")] = MaskOptions(),
    overlay: bool = False,
    fps: float | None = None,
    force: bool = False,
) -> int:
    """Write each photo's importance mask: a grey PNG that is white on the subject.

    A clip or an image sequence gets a matte that follows its subject.

    Args:
        inputs: Photos, clips, folders of them, or a sequence such as in_%04d.png.
        output: A file, a folder ending in /, or a sequence. Without it, a mask goes beside its
            input.
        overlay: Also write NAME.overlay.jpg, which shows the mask on the photo.
        fps: As for impasto paint.
        force: Replace results that exist.
    """
    with loading():
        from PIL import Image

        from impasto.masks.subject import SubjectFinder
        from impasto.media import sheets
        from impasto.media.images import read_picture
        from impasto.media.writing import encode, writable_format

        finder = SubjectFinder(options)

    def overlays(target: Path) -> list[Path]:
        return [with_ending(target, ".overlay.jpg")] if overlay else []

    def write(image: Image.Image, path: Path) -> None:
        with written_atomically(path, force=force) as draft:
            draft.write_bytes(encode(image, writable_format(path, image.size)))

    def work(job: Job, report: Report) -> None:
        if impasto.is_clip(job.source):
            if overlay:
                raise ImpastoError("--overlay is for photos", job.source)
            impasto.write_matte(
                job.source, job.target, fps=fps, force=force, report=report, **options.given()
            )
            return
        picture = read_picture(job.source)
        grey = Image.fromarray(finder.grey(picture))
        write(grey, job.target)
        for path in overlays(job.target):
            write(sheets.mask_overlay(picture.to_pil(), grey), path)

    def suffix_for(source: Path) -> str:
        return ".mkv" if source.suffix.lower() in CLIP_SUFFIXES else ".png"

    batch = Batch(
        suffixes=PICTURE_SUFFIXES | CLIP_SUFFIXES,
        label="mask",
        suffix_for=suffix_for,
        also_written=overlays,
        needs_a_clip=["fps"] if fps else [],
    )
    return batch.run(inputs, output, work)
