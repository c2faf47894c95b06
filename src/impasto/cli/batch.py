"""Many inputs: which file each result goes to, and carrying on past the ones that fail."""

import mimetypes
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import impasto
from impasto.cli.console import complain, say
from impasto.cli.jobs import Job, JobRunner, ReadAhead, Work
from impasto.cli.ledger import is_noted_result, note_result
from impasto.errors import ImpastoError, errors_about
from impasto.media.files import all_files_under, identity, with_ending
from impasto.media.formats import CLIP_SUFFIXES, PICTURE_SUFFIXES, RAW_SUFFIXES
from impasto.media.sequences import files_of, is_pattern, without_number
from impasto.names import slug
from impasto.painting.blend import LIKE_LABEL

Output = Annotated[str | None, Parameter(alias="-o")]


@dataclass(frozen=True)
class Batch:
    """How one command reads its inputs and names its results."""

    suffixes: Collection[str]
    """The suffixes of the files to take from a folder."""
    label: str
    """The word between a result's stem and suffix, when the result lies beside its input."""
    suffix_for: Callable[[Path], str]
    artists: Collection[str] = ()
    """More names, besides the bundled model's, that mark a file in a folder as a result."""
    also_read: Sequence[Path] = ()
    """Files that every job reads besides its source, and that must not be overwritten."""
    also_written: Callable[[Path], Sequence[Path]] = lambda target: ()
    """Gives the files that a job writes besides its target."""
    needs_a_clip: Sequence[str] = ()
    """The options given that would do nothing if all inputs were photos."""

    def run(
        self,
        inputs: Sequence[Path],
        output: str | None,
        work: Work,
        read_ahead: ReadAhead = lambda job: None,
    ) -> int:
        """Do `work` for each input, and give the exit status. See `JobRunner` for `read_ahead`."""
        jobs: list[Job] = []
        originals: list[Path] = []
        failed = False
        to_file = output is not None and _names_a_file(output)
        if to_file and (len(inputs) > 1 or inputs[0].is_dir()):
            raise ImpastoError("several inputs need a folder: end its name with /", output)
        folder = Path(output) if output and not to_file else None
        for given in inputs:
            try:
                with errors_about(given):
                    sources, left_out = self._sources(given, folder)
                    originals += left_out
                    jobs += [self._job(source, given, output, to_file) for source in sources]
            except ImpastoError as error:
                complain(error)
                failed = True
        jobs = list(dict.fromkeys(jobs))
        if jobs and self.needs_a_clip and not any(_may_be_clip(job.source) for job in jobs):
            raise ImpastoError(
                f"--{self.needs_a_clip[0]} is for clips; to take numbered pictures as one, "
                "give their pattern, such as 'frames/in_%04d.png'"
            )

        sources = [path for job in jobs for path in files_of(job.source)]
        protected = {identity(path) for path in (*self.also_read, *originals, *sources)}

        def announce(target: Path) -> None:
            if output and any(_lies_within(target, given) for given in inputs):
                note_result(target)
            say(target)

        runner = JobRunner(work, read_ahead, protected, self.also_written, announce)
        all_succeeded = runner.run(jobs)
        return 0 if all_succeeded and not failed else 1

    def _job(self, source: Path, given: Path, output: str | None, to_file: bool) -> Job:
        """Choose the target for `source`, which is the input `given` or a file within it."""
        if output and to_file:
            return Job(source, Path(output))
        suffix = self.suffix_for(source)
        named = without_number(source) if is_pattern(source) and suffix in CLIP_SUFFIXES else source
        if output is None:
            return Job(source, with_ending(named, f".{self.label}{suffix}"))
        relative = named.relative_to(given) if given.is_dir() else named.name
        return Job(source, with_ending(Path(output, relative), suffix))

    def _sources(self, given: Path, output: Path | None) -> tuple[list[Path], list[Path]]:
        """Return the files to work on for one input, and the originals that are left out.

        When the output folder lies within the input folder, its files are not worked on. Those of
        them that are not known to be results are the originals, which must not be overwritten.
        """
        if is_pattern(given):
            return [given], []
        given.stat()  # Raises if the input is missing or out of reach.
        if not given.is_dir():
            return [given], []
        files = sorted(all_files_under(given))
        found = [path for path in files if path.suffix.lower() in self.suffixes]
        if unknown := [path for path in files if _is_unsupported_media(path)]:
            complain(
                f"left out {len(unknown)} files of formats not read here, such as {unknown[0]}"
            )
        originals = []
        if output and not _lies_within(given, output):
            inside = {path for path in found if _lies_within(path.parent, output)}
            found = [path for path in found if path not in inside]
            if originals := sorted(path for path in inside if not is_noted_result(path)):
                complain(
                    f"left out {len(originals)} files in the output folder, such as {originals[0]}"
                )
        sources = self._without_results(found)
        if not sources:
            raise ImpastoError("this folder holds nothing that Impasto can read")
        return sources, originals

    def _without_results(self, found: list[Path]) -> list[Path]:
        """Leave out earlier results, which lie beside their input as STEM.LABEL.SUFFIX."""
        stems = {path.with_suffix("") for path in found}
        labels = {"mask", "overlay", *map(slug, (*impasto.artists(), *self.artists))}

        def is_result(stem: Path) -> bool:
            stem = stem.with_suffix("") if stem.suffix.startswith(".partial") else stem
            label = stem.suffix[1:]
            has_our_label = label.startswith(LIKE_LABEL) or labels.issuperset(label.split("+"))
            return has_our_label and stem.with_suffix("") in stems

        return [path for path in found if not is_result(path.with_suffix(""))]


def _names_a_file(output: str) -> bool:
    path = Path(output)
    return bool(path.suffix) and not output.endswith(("/", os.sep)) and not path.is_dir()


def _may_be_clip(source: Path) -> bool:
    try:
        return impasto.is_clip(source)
    except ImpastoError:
        return True  # Its own job reports what is wrong with it.


def _lies_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _is_unsupported_media(path: Path) -> bool:
    suffix = path.suffix.lower()
    kind = mimetypes.types_map.get(suffix, "")
    is_media = suffix in RAW_SUFFIXES or kind.startswith(("image/", "video/"))
    return is_media and suffix not in PICTURE_SUFFIXES | CLIP_SUFFIXES
