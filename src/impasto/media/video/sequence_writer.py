"""Writing frames as an image sequence, which can be stopped and resumed."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from impasto.errors import ImpastoError, errors_about
from impasto.media.files import written_atomically
from impasto.media.picture import Picture
from impasto.media.sequences import frame_path, frames_of
from impasto.media.video.clip import Clip, Frame
from impasto.media.writing import encode, writable_format


class SequenceWriter:
    """Writes numbered pictures, and records its progress in a hidden file until `finish`.

    `job` describes the work, and must differ whenever the frames would. A later writer with the
    same `job` resumes after the last frame that was written.
    """

    def __init__(
        self, pattern: Path, clip: Clip, job: str, quality: int | None, force: bool
    ) -> None:
        self.pattern = pattern
        self.size = clip.shown_size
        self.kind = writable_format(pattern, self.size)
        self.quality = quality
        self.job = _digest(job)
        self.progress_file = pattern.with_name(f".impasto-{_digest(pattern.name)}.json")
        self.done = 0 if force else self._frames_done()
        """How many of the clip's frames an earlier run has written."""
        if not (force or self.done) and (existing := frames_of(pattern)):
            raise ImpastoError("already exists; --force replaces it", existing[min(existing)])
        self.count = self.done

    def _frames_done(self) -> int:
        with suppress(OSError, ValueError, KeyError, TypeError):
            progress = json.loads(self.progress_file.read_bytes())
            # Frames that were deleted since are painted again, with all that follow them.
            numbers = range(progress["first"], progress["first"] + progress["count"])
            present = [frame_path(self.pattern, number).exists() for number in numbers]
            if progress["job"] == self.job:
                return len(present) if all(present) else present.index(False)
        return 0

    def write(self, frame: Frame) -> None:
        image = Picture(frame.pixels, frame.alpha).to_pil().resize(self.size)
        with written_atomically(frame_path(self.pattern, frame.number), force=True) as draft:
            draft.write_bytes(encode(image, self.kind, quality=self.quality))
        self.count += 1
        progress = {"job": self.job, "first": frame.number - self.count + 1, "count": self.count}
        with written_atomically(self.progress_file, force=True) as draft:
            draft.write_text(json.dumps(progress))

    def finish(self) -> None:
        with errors_about(self.progress_file):
            self.progress_file.unlink(missing_ok=True)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
