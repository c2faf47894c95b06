"""Writing frames as an image sequence, which can be stopped and carried on."""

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
    """Until it is finished, a hidden note in its folder says which job it is and how far it came.

    `job` must differ wherever the frames would. The same job carries on after its last frame.
    """

    def __init__(
        self, pattern: Path, clip: Clip, job: str, quality: int | None, force: bool
    ) -> None:
        self.pattern = pattern
        self.size = clip.shown_size
        self.kind = writable_format(pattern, self.size)
        self.quality = quality
        self.job = _digest(job)
        self.note = pattern.with_name(f".impasto-{_digest(pattern.name)}.json")
        self.done = 0 if force else self._frames_done()
        """How many of the clip's frames an earlier run has written."""
        if not (force or self.done) and (existing := frames_of(pattern)):
            raise ImpastoError("already exists; --force replaces it", existing[min(existing)])
        self.count = self.done

    def _frames_done(self) -> int:
        with suppress(OSError, ValueError, KeyError, TypeError):
            noted = json.loads(self.note.read_bytes())
            # Frames that were deleted since are painted again, with all that follow them.
            numbers = range(noted["first"], noted["first"] + noted["count"])
            present = [frame_path(self.pattern, number).exists() for number in numbers]
            return [*present, False].index(False) if noted["job"] == self.job else 0
        return 0

    def write(self, frame: Frame) -> None:
        image = Picture(frame.pixels, frame.alpha).to_pil().resize(self.size)
        with written_atomically(frame_path(self.pattern, frame.number), force=True) as draft:
            draft.write_bytes(encode(image, self.kind, quality=self.quality))
        self.count += 1
        noted = {"job": self.job, "first": frame.number - self.count + 1, "count": self.count}
        with written_atomically(self.note, force=True) as draft:
            draft.write_text(json.dumps(noted))

    def finish(self) -> None:
        with errors_about(self.note):
            self.note.unlink(missing_ok=True)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
