"""`impasto mask`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from impasto.cli.batch import Batch, Job, Output
from impasto.masks.options import MaskOptions
from impasto.media.files import with_ending, written_atomically
from impasto.media.formats import PICTURE_SUFFIXES
from impasto.progress import Report


def mask(
    inputs: list[Path],
    /,
    *,
    output: Output = None,
    options: Annotated[MaskOptions, Parameter(name="*")] = MaskOptions(),
    overlay: bool = False,
    force: bool = False,
) -> int:
    """Write each photo's importance mask: a grey PNG that is white on the subject.

    Args:
        inputs: Photos, or folders of them.
        output: A file, or a folder ending in /. Without it, a mask goes beside its photo.
        overlay: Also write NAME.overlay.jpg, which shows the mask on the photo.
        force: Replace results that exist.
    """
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
        picture = read_picture(job.source)
        grey = Image.fromarray(finder.grey(picture))
        write(grey, job.target)
        for path in overlays(job.target):
            write(sheets.mask_overlay(picture.to_pil(), grey), path)

    batch = Batch(PICTURE_SUFFIXES, "mask", lambda source: ".png", also_written=overlays)
    return batch.run(inputs, output, work)
