"""A job as the page shows it: a card with its progress, its downloads and its picture or player."""

from pathlib import Path
from typing import Any

import impasto
from impasto.progress import Report
from impasto.studio.command import command_line
from impasto.studio.display import encode_for_browser, playable_clip
from impasto.studio.jobs import Job
from impasto.studio.request import PaintRequest
from impasto.studio.tasks import Task

PICTURE_SIDE = 2048


class JobCard:
    """Starts a job, and after it a second task that prepares its result for the browser.

    The page compares `fingerprint` with its present settings, to tell whether the job is old.
    """

    def __init__(self, request: PaintRequest, root: Path, fingerprint: str) -> None:
        self._title = request.result_name
        self._command = command_line(request)
        self._codec = request.options.codec
        self._fingerprint = fingerprint
        self.picture: Path | None = None
        self.player: Path | None = None
        self.job = Job(request, root)
        self._display_task = Task(self._prepare_display)

    @property
    def downloads(self) -> list[Path]:
        """The result, and then the inputs that the command needs."""
        result = self.job.result
        return [result, *self.job.made_inputs] if result else []

    def delete(self) -> None:
        self._display_task.stop()
        self.job.task.stop()
        self._display_task.wait()
        self.job.delete()

    def to_json(self) -> dict[str, Any]:
        # Read first, so that a card which is no longer running is complete.
        running = self._display_task.running
        painting = self.job.task
        active = painting if painting.running else self._display_task
        return {
            "id": self.job.id,
            "title": self._title,
            "command": self._command,
            "fingerprint": self._fingerprint,
            "running": running,
            "painting": active is painting,
            "stopping": painting.stopping,
            "interrupted": painting.interrupted,
            "share": active.progress.share,
            "note": active.progress.note,
            "secondsLeft": active.seconds_left,
            "error": self.job.error or self._display_task.error,
            "notices": painting.notices,
            "downloads": [
                {"name": path.name, "bytes": path.stat().st_size} for path in self.downloads
            ],
            "hasPicture": self.picture is not None,
            "hasPlayer": self.player is not None,
        }

    def _prepare_display(self, report: Report) -> None:
        self.job.task.wait()
        result = self.job.result
        if result is None:
            return
        report(1)
        image = impasto.open_image(result)
        image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        content, media_type = encode_for_browser(image)
        picture = self.job.folder / f"picture.{media_type.removeprefix('image/')}"
        picture.write_bytes(content)
        self.picture = picture

        def report_conversion(share: float, note: str = "", /) -> None:
            report(share, "Preparing the player")

        if self.job.is_clip:
            copy = self.job.folder / "player.mp4"
            self.player = playable_clip(result, self._codec, copy, report_conversion)
