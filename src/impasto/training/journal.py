"""The run's folder: its checkpoint, the model so far, sample sheets and TensorBoard's curves."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from PIL import Image, ImageOps
from torch.utils.tensorboard import SummaryWriter

from impasto.errors import ImpastoError, naming
from impasto.media.files import DRAFTS, written_atomically
from impasto.media.images import read_picture
from impasto.media.sheets import contact_sheet, sample_photos
from impasto.media.tensors import to_tensor
from impasto.media.writing import jpeg_bytes
from impasto.networks.fast.engine import PlainGenerator
from impasto.networks.generator import Generator
from impasto.networks.loading import save_generator
from impasto.painting.options import PaintOptions
from impasto.training.checkpoint import Checkpoint, read_checkpoint

SAMPLE_SIZE = 448, 320
MOST_SAMPLES = 4


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / "checkpoint.safetensors"
        self.curves: SummaryWriter | None = None

    def last(self, run: dict[str, Any]) -> Checkpoint | None:
        if not self.file.exists():
            return None
        checkpoint = read_checkpoint(self.file)
        for key, value in checkpoint.run.items():
            if run.get(key) != value:
                raise ImpastoError(
                    f"holds another run ({key}: {value}, not {run.get(key)}); give another -o, "
                    "or delete this folder to begin again",
                    self.folder,
                )
        return checkpoint

    def log(self, step: int, values: Mapping[str, float]) -> None:
        # Curves that a killed run drew past its last checkpoint are hidden.
        self.curves = self.curves or SummaryWriter(self.folder / "curves", purge_step=step)
        for name, value in values.items():
            self.curves.add_scalar(name, value, step)

    def keep(self, checkpoint: Checkpoint, average: Generator) -> None:
        checkpoint.write(self.file)
        write_model(self.folder / "so-far.safetensors", checkpoint, average, force=True)
        sheet = _samples(average, list(checkpoint.run["artists"]))
        name = f"{checkpoint.step:06}.jpg"
        with written_atomically(self.folder / "samples" / name, force=True) as draft:
            draft.write_bytes(jpeg_bytes(sheet))
        if self.curves:
            self.curves.add_image("samples", sheet, checkpoint.step, dataformats="HWC")
            self.curves.flush()


def write_model(
    path: Path, checkpoint: Checkpoint, average: Generator, force: bool, **credit: str
) -> None:
    training = checkpoint.run | {"steps": checkpoint.step, "seconds": round(checkpoint.seconds)}
    save_generator(path, average, tuple(checkpoint.run["artists"]), training, force=force, **credit)


@contextmanager
def journal_in(folder: Path) -> Iterator[Journal]:
    """One run at a time holds the folder."""
    lock, journal = FileLock(folder / "lock", blocking=False), Journal(folder)
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise ImpastoError("another run is using this folder") from None
    try:
        for draft in folder.rglob(DRAFTS):
            draft.unlink()
        yield journal
    finally:
        if journal.curves:
            journal.curves.close()
        lock.release()


def _samples(generator: Generator, artists: list[str]) -> np.ndarray:
    """A row of sample photos, and a row for each artist. The more artists, the fewer photos."""
    device, paint = next(generator.parameters()).device, PlainGenerator(generator)
    paths = sample_photos()[: MOST_SAMPLES if len(artists) <= 4 else 2]
    photos = [ImageOps.fit(Image.fromarray(read_picture(p).rgb), SAMPLE_SIZE) for p in paths]
    cells = [("photo", np.array(photo)) for photo in photos]
    noise = torch.randn(SAMPLE_SIZE[::-1], generator=torch.Generator().manual_seed(0)).to(device)
    for name, mix in zip(artists[:16], torch.eye(len(artists), device=device), strict=False):
        for _, photo in cells[: len(photos)]:
            painted = paint(to_tensor(photo, device), mix, PaintOptions.keep, noise)
            cells.append((name, painted.cpu().numpy()))
    return np.asarray(contact_sheet(cells, MOST_SAMPLES))
