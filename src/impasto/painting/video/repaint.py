"""Deciding where carried paint no longer shows its frame, and which tiles to paint again."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from impasto.media.sizes import Size, scaled, size_of
from impasto.networks.canvas import TILE_SIDE, tile_grid
from impasto.opencv import cv2
from impasto.painting.video import numba_layers
from impasto.painting.video.motion import Motion, mismatch
from impasto.painting.warping import warp_array

KEY_INTERVAL = 9
"""Frames from one key frame to the next. Carried for much longer, strokes stretch out of shape."""
CELL = 8
"""The need for new paint is judged in squares of this many pixels of the canvas."""
REPAINT_NEED = 0.75
"""A cell with a mean need above this has its tile painted. Any less is hard to see in motion."""
FACE_URGENCY = 3
"""How much more the need counts on eyes and mouths, where people notice the least lag."""
DRIFT_WEIGHT = np.float32(0.6)
"""Differences build up over many frames here, so they count for less than between two."""
TONE_SHRINK = 4
"""Changes of tone are kept on a map this many times smaller than a thumbnail."""
TONE_NOISE = 0.5
"""Levels of change in tone that are taken for noise."""


@dataclass(frozen=True)
class Plan:
    """What one frame needs."""

    is_key: bool
    share: float
    """Of the newer layer in the blend."""
    tiles: np.ndarray
    """The canvas's `tile_grid`, which is true where the frame has to be painted."""
    flow_and_cover: np.ndarray
    """(height, width, 4): `layers.carry`'s fields, but with the flow in shares of the frame."""
    tone: np.ndarray
    """(height, width, 3), small: the footage's change since it was painted, in levels."""


class RepaintPlanner:
    """Carries a shot's thumbnails as its paint is carried, and compares them with each new frame.

    So it sees a change that builds up slowly as well as a sudden one.
    """

    def __init__(self, first: np.ndarray, canvas: Size) -> None:
        """`first` is the thumbnail of the shot's first frame."""
        self.canvas = canvas
        self.age = 0
        padded = cv2.cvtColor(first, cv2.COLOR_RGB2RGBA)
        self.footage = torch.from_numpy(np.dstack([padded, padded]))
        """Layers of the footage that the paint was made from."""
        self.smear = np.zeros((*first.shape[:2], 2), np.float32)
        """How far untrusted flow has spoilt the older and the newer layer, in 0..1."""

    def __call__(self, motion: Motion, features: np.ndarray | None) -> Plan:
        """Plan the shot's next frame. `features` is a map in 0..1 of eyes and mouths."""
        self.age += 1
        is_key = self.age % KEY_INTERVAL == 0
        share = (self.age % KEY_INTERVAL + 1) / KEY_INTERVAL
        size = size_of(motion.now)
        flow = cv2.multiply(motion.flow, size)  # type: ignore[call-overload]
        nothing = np.zeros_like(motion.trust)
        timing = torch.tensor(share), torch.tensor(is_key)

        def carried(*covers: np.ndarray) -> tuple[Tensor, Tensor]:
            fields = torch.from_numpy(cv2.merge([flow, *covers]))
            return numba_layers.carry(self.footage, torch.from_numpy(motion.now), fields, *timing)

        footage, shown = carried(nothing, nothing)
        smears = [
            1 - (1 - smear) * motion.trust for smear in cv2.split(warp_array(self.smear, flow))
        ]
        older_smear, newer_smear = (smears[1], nothing) if is_key else smears
        urgency = None if features is None else 1 + FACE_URGENCY * cv2.resize(features, size)
        shown_smear = older_smear + (newer_smear - older_smear) * share
        older_tiles, older_cover = self._repair(_rgb(shown), shown_smear, motion.now, urgency)
        # The newer layer is judged alone. Nothing then outlasts two key frames, so an image
        # sequence that is stopped can carry on with the same strokes.
        newer = _rgb(footage.view(torch.int32)[..., 1:].contiguous().view(torch.uint8))
        newer_tiles, newer_cover = self._repair(newer, newer_smear, motion.now, urgency)

        tiles = older_tiles | newer_tiles
        if tiles.any():
            footage, shown = carried(older_cover, newer_cover)
        self.footage = footage
        self.smear = cv2.merge([older_smear * (1 - older_cover), newer_smear * (1 - newer_cover)])
        fields = cv2.merge([motion.flow, older_cover, newer_cover])
        return Plan(is_key, share, tiles | is_key, fields, _tone(_rgb(shown), motion.now))

    def _repair(
        self, carried: np.ndarray, smear: np.ndarray, now: np.ndarray, urgency: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tiles to paint for some `carried` footage, and a map of how far they cover it."""
        difference = cv2.cvtColor(cv2.absdiff(carried, now), cv2.COLOR_RGB2GRAY)
        need = np.maximum(mismatch(difference * DRIFT_WEIGHT), smear)
        if urgency is not None:
            need = np.minimum(need * urgency, 1)
        tiles = self._tiles_for(need)
        return tiles, need * (self._feathered(tiles, size_of(now)) if tiles.any() else 0)

    def _cells(self) -> Size:
        return -(-self.canvas[0] // CELL), -(-self.canvas[1] // CELL)

    def _tiles_for(self, need: np.ndarray) -> np.ndarray:
        """The tiles that hold a cell in need, or the cell next to one, for the feathered edge."""
        urgent = cv2.resize(need, self._cells(), interpolation=cv2.INTER_AREA) > REPAINT_NEED
        widened = cv2.dilate(urgent.view(np.uint8), np.ones((3, 3), np.uint8))
        rows, columns = tile_grid(*self.canvas)
        per_tile = TILE_SIDE // CELL
        cells = np.zeros((rows * per_tile, columns * per_tile), bool)
        cells[: urgent.shape[0], : urgent.shape[1]] = widened
        return cells.reshape(rows, per_tile, columns, per_tile).max((1, 3))

    def _feathered(self, tiles: np.ndarray, size: Size) -> np.ndarray:
        """A map of `size` that is 1 on `tiles`, and falls to 0 just inside their outline."""
        width, height = size
        rows = ((np.arange(height) + 0.5) * self.canvas[1] / height).astype(int) // TILE_SIDE
        columns = ((np.arange(width) + 0.5) * self.canvas[0] / width).astype(int) // TILE_SIDE
        inside = tiles[rows][:, columns].astype(np.float32)
        reach = max(round(CELL * width / self.canvas[0]), 2)
        # The blur is 0.5 on the outline. The result starts from 0 a little further in.
        return np.clip((cv2.blur(inside, (2 * reach + 1, 2 * reach + 1)) - 0.65) / 0.35, 0, 1)


def _rgb(four_channels: Tensor) -> np.ndarray:
    return cv2.cvtColor(four_channels.numpy(), cv2.COLOR_RGBA2RGB)


def _tone(shown: np.ndarray, now: np.ndarray) -> np.ndarray:
    change = cv2.subtract(now, shown, dtype=cv2.CV_32F)
    small = cv2.resize(change, scaled(size_of(now), 1 / TONE_SHRINK), interpolation=cv2.INTER_AREA)
    tone = cv2.GaussianBlur(small, (0, 0), 1)
    return tone - tone.clip(-TONE_NOISE, TONE_NOISE)
