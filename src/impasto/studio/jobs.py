"""A full painting, from its start to its file."""

import os
import secrets
import shutil
import time
from pathlib import Path

from impasto.painting.painter import Painter
from impasto.progress import Report
from impasto.studio.request import PaintRequest
from impasto.studio.tasks import Task

POLL_SECONDS = 0.1


class Job:
    """Starts painting `request` in the background, in a new folder of `root`.

    It copies its input files first, so nothing that the visitor does afterwards can reach it.
    """

    def __init__(self, request: PaintRequest, root: Path) -> None:
        self.id = secrets.token_hex(16)
        self.folder = root / self.id
        self.is_clip = request.source.is_clip
        self._target = self.folder / "result" / request.result_name
        self._target.parent.mkdir(parents=True)

        self.made_inputs: list[Path] = []
        """The inputs that the visitor has no file of, and needs in order to run the command."""
        source = request.source.copy_to(self.folder / "source" / request.source.name)
        if request.source.origin == "unsaved":
            self.made_inputs.append(source)
        like = None
        if request.like:
            like = request.like.copy_to(self.folder / "like" / request.like_name)
            if request.like_name != request.like.name:
                self.made_inputs.append(like)
        mask = None
        if request.mask:
            mask = request.mask.copy_to(self.folder / "mask" / request.mask.name)

        self.task = Task(lambda report: self._paint(request, source, like, mask, report))

    @property
    def result(self) -> Path | None:
        """The painted file, once the task has ended. It may be only the finished part."""
        if self.task.running:
            return None
        return next(self._target.parent.glob("*"), None)

    @property
    def error(self) -> str | None:
        """What went wrong, in words that name no temporary folder."""
        if self.task.error is None:
            return None
        return self.task.error.replace(f"{self._target.parent}{os.sep}", "")

    def delete(self) -> None:
        """Stop painting, wait until that has happened, and delete all of the job's files."""
        self.task.stop()
        self.task.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _paint(
        self,
        request: PaintRequest,
        source: Path,
        like: Path | None,
        mask: Path | None,
        report: Report,
    ) -> None:
        while waiting := request.poll_subject() or request.poll_like():
            report(*waiting)
            time.sleep(POLL_SECONDS)
        report(0)
        if request.strokes:
            mask = self.folder / request.corrected_mask_name
            request.source.subject.mask(request.strokes).save(mask)
            self.made_inputs.append(mask)

        painter = Painter(like=like, mask=mask, **request.painter_options())
        if request.searches:
            request.source.subject.lend_to(painter)
        painter.paint_file(
            source,
            self._target,
            start=request.options.start,
            duration=request.options.duration,
            report=report,
        )
