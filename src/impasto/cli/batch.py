"""Many inputs: which file each result goes to, and carrying on past the ones that fail."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from impasto.cli.console import complain, progress_bar, say
from impasto.errors import ImpastoError, naming
from impasto.media.files import files_under
from impasto.painting.blend import LIKE_LABEL, slug
from impasto.progress import Report

Output = Annotated[str | None, Parameter(alias="-o")]


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path


@dataclass(frozen=True)
class Batch:
    """How one command reads its inputs and names its results."""

    suffixes: Collection[str]
    """Of the files to take from a folder."""
    label: str
    """Goes between stem and suffix when the result lies beside its input."""
    suffix_for: Callable[[Path], str]
    artists: Collection[str] = ()
    """More names, besides the bundled model's, that mark a file in a folder as a result."""
    also_read: Sequence[Path] = ()
    also_written: Callable[[Path], Sequence[Path]] = lambda target: ()

    def run(
        self, inputs: Sequence[Path], output: str | None, work: Callable[[Job, Report], None]
    ) -> int:
        """Do `work` for each input, and give the exit status."""
        jobs, failed = [], False
        to_file = output is not None and _names_a_file(output)
        if to_file and (len(inputs) > 1 or inputs[0].is_dir()):
            raise ImpastoError("several inputs need a folder: end its name with /", output)
        for given in inputs:
            try:
                with naming(given):
                    jobs += self._jobs(given, Path(output) if output else None, to_file)
            except ImpastoError as error:
                complain(error)
                failed = True
        jobs = list(dict.fromkeys(jobs))

        read = {_identity(path) for path in [*self.also_read, *(job.source for job in jobs)]}
        written: dict[object, Path] = {}
        for number, job in enumerate(jobs, 1):
            try:
                targets = [job.target, *self.also_written(job.target)]
                for target in targets:
                    if _identity(target) in read:
                        raise ImpastoError("is an input, and is never overwritten", target)
                    if rival := written.get(_identity(target)):
                        raise ImpastoError(f"{target} holds the result of {rival}", job.source)
                count = f"{number}/{len(jobs)} " if len(jobs) > 1 else ""
                with progress_bar(count + job.source.name) as report:
                    _within_memory(work, job, report)
                for target in targets:
                    written[_identity(target)] = job.source
                    say(target)
            except ImpastoError as error:
                complain(error)
                failed = True
        return int(failed)

    def _jobs(self, given: Path, output: Path | None, to_file: bool) -> list[Job]:
        given.stat()
        if output and to_file:
            return [Job(given, output)]
        root, sources = given.parent, [given]
        if given.is_dir():
            root, sources = given, self._sources_in(given, output)
        jobs = []
        for source in sources:
            folder = output / source.parent.relative_to(root) if output else source.parent
            stem = source.stem if output else f"{source.stem}.{self.label}"
            jobs.append(Job(source, folder / (stem + self.suffix_for(source))))
        return jobs

    def _sources_in(self, folder: Path, output: Path | None) -> list[Path]:
        from impasto.modelfile import BUNDLED, read_card

        found = files_under(folder, self.suffixes)
        if output and folder.resolve() in output.resolve().parents:
            inside = folder / output.resolve().relative_to(folder.resolve())
            found = [path for path in found if not path.is_relative_to(inside)]
        stems = {path.with_suffix("") for path in found}

        labels = {"mask", "overlay", *map(slug, (*read_card(BUNDLED).artists, *self.artists))}

        def is_result(stem: Path) -> bool:
            stem = stem.with_suffix("") if stem.suffix.startswith(".partial") else stem
            label = stem.suffix[1:]
            ours = label.startswith(LIKE_LABEL) or labels.issuperset(label.split("+"))
            return ours and stem.with_suffix("") in stems

        sources = [path for path in found if not is_result(path.with_suffix(""))]
        if not sources:
            raise ImpastoError("this folder holds nothing that Impasto can read")
        return sources


def _names_a_file(output: str) -> bool:
    path = Path(output)
    return bool(path.suffix) and not output.endswith(("/", os.sep)) and not path.is_dir()


def _identity(path: Path) -> object:
    """Equal for two names of one file, through links and on disks that ignore case."""
    try:
        state = path.stat()
    except OSError:
        return path.absolute()
    return (state.st_dev, state.st_ino) if state.st_ino else path.resolve()


def _within_memory(work: Callable[[Job, Report], None], job: Job, report: Report) -> None:
    try:
        work(job, report)
    except (MemoryError, RuntimeError) as error:
        # torch's CPU and MPS allocators raise a plain RuntimeError.
        if isinstance(error, RuntimeError) and not any(
            words in str(error) for words in ("out of memory", "allocate memory")
        ):
            raise
        raise ImpastoError("not enough memory; a smaller --size needs less", job.source) from error
