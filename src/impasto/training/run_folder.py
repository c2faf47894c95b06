"""The run's folder: its checkpoint, the model so far, sample sheets and TensorBoard's curves."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from PIL import Image, ImageOps
from torch.utils.tensorboard import SummaryWriter

from impasto.datasets.folders import SAMPLES_FOLDER
from impasto.errors import ImpastoError, errors_about
from impasto.media.files import TEMP_FILE_GLOB, written_atomically
from impasto.media.images import read_picture
from impasto.media.sheets import contact_sheet, sample_photos
from impasto.media.tensors import to_tensor
from impasto.media.writing import jpeg_bytes
from impasto.networks.canvas import noise_canvas, noise_tiles
from impasto.networks.fast.engine import PlainGenerator
from impasto.networks.generator import Generator
from impasto.networks.loading import save_generator
from impasto.painting.options import PaintOptions
from impasto.training.checkpoint import Checkpoint, read_checkpoint

SAMPLE_SIZE = 448, 320
MAX_SAMPLES = 4
MAX_SAMPLED_ARTISTS = 16


class RunFolder:
    """Made by `locked_run_folder`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint_path = path / "checkpoint.safetensors"
        self.curves: SummaryWriter | None = None

    def last_checkpoint(self) -> Checkpoint | None:
        return read_checkpoint(self.checkpoint_path) if self.checkpoint_path.exists() else None

    def log(self, step: int, values: Mapping[str, float]) -> None:
        # Curves that a killed run drew past its last checkpoint are hidden.
        self.curves = self.curves or SummaryWriter(self.path / "curves", purge_step=step)
        for name, value in values.items():
            self.curves.add_scalar(name, value, step)

    def save(self, checkpoint: Checkpoint, ema: Generator) -> None:
        """Write the checkpoint, the model so far and a sheet of samples."""
        checkpoint.write(self.checkpoint_path)
        write_model(self.path / "so-far.safetensors", checkpoint, ema, force=True)
        sheet = _sample_sheet(ema, list(checkpoint.run["artists"]))
        name = f"{checkpoint.step:06}.jpg"
        with written_atomically(self.path / SAMPLES_FOLDER / name, force=True) as draft:
            draft.write_bytes(jpeg_bytes(sheet))
        if self.curves:
            self.curves.add_image("samples", sheet, checkpoint.step, dataformats="HWC")
            self.curves.flush()


def write_model(
    path: Path, checkpoint: Checkpoint, ema: Generator, force: bool, **credit: str
) -> None:
    training = checkpoint.run | {"steps": checkpoint.step, "seconds": round(checkpoint.seconds)}
    save_generator(path, ema, tuple(checkpoint.run["artists"]), training, force=force, **credit)


@contextmanager
def locked_run_folder(folder: Path) -> Iterator[RunFolder]:
    """One run at a time holds the folder."""
    lock = FileLock(folder / "lock", blocking=False)
    run_folder = RunFolder(folder)
    with errors_about(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise ImpastoError("another run is using this folder") from None
    try:
        for draft in folder.rglob(TEMP_FILE_GLOB):
            draft.unlink()
        yield run_folder
    finally:
        if run_folder.curves:
            run_folder.curves.close()
        lock.release()


def _sample_sheet(generator: Generator, artists: list[str]) -> np.ndarray:
    """A row of sample photos, and a row for each artist. The more artists, the fewer photos."""
    device = next(generator.parameters()).device
    paint = PlainGenerator(generator)
    paths = sample_photos()[: MAX_SAMPLES if len(artists) <= 4 else 2]
    photos = [ImageOps.fit(Image.fromarray(read_picture(p).rgb), SAMPLE_SIZE) for p in paths]
    cells = [("photo", np.array(photo)) for photo in photos]
    width, height = SAMPLE_SIZE
    noise = noise_canvas(noise_tiles(PaintOptions.seed), height, width).to(device)
    for name, mix in zip(
        artists[:MAX_SAMPLED_ARTISTS], torch.eye(len(artists), device=device), strict=False
    ):
        for _, photo in cells[: len(photos)]:
            painted = paint(to_tensor(photo, device), mix, PaintOptions.keep, noise)
            cells.append((name, painted.cpu().numpy()))
    return np.asarray(contact_sheet(cells, MAX_SAMPLES))
