"""The steps around painting a canvas, for a photo and for a frame alike."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from impasto.masks.faces import FEATURES, SKIN
from impasto.media.sizes import size_of
from impasto.media.tensors import luma, resample, row_strips, to_bytes
from impasto.networks.canvas import TILE_SIDE
from impasto.painting.colours import with_colours_of
from impasto.painting.faces import with_features, with_skin_colour
from impasto.painting.matting import Matte, without_subject
from impasto.painting.options import PaintOptions
from impasto.painting.regions import Regions
from impasto.painting.surface import add_surface

CELLS_PER_TILE = 8
"""The resolution of `_coarse_map`, along each side of a tile."""


class Scene:
    """One picture with all that is known about it. Pictures are (height, width, 3) bytes.

    `photo` has the result's size, and `canvas` is the same at the size that it is painted at.
    The result is `composite(finish(method(*to_paint())))`. In video, the paint is steadied between
    `finish` and `composite`.
    """

    def __init__(
        self,
        photo: Tensor,
        canvas: Tensor,
        regions: Regions,
        options: PaintOptions,
        strength: float,
    ) -> None:
        self.photo = photo
        self.canvas = canvas
        self.regions = regions
        self.options = options
        self.strength = strength

    def to_paint(self) -> tuple[Tensor, Tensor | float]:
        """The canvas and the keep level or map, as a `Method` takes them."""
        return self._input_canvas, self.regions.keep(self.options, self.strength)

    def finish(self, painted: Tensor, tiles: np.ndarray | None = None) -> Tensor:
        """A painted canvas at the photo's size, with its colours, faces and surface.

        With the canvas's boolean `tile_grid`, only those tiles need be right.
        """
        canvas = self._input_canvas
        faces = self.regions.faces
        if self.options.keep_colors:
            painted = with_colours_of(canvas, painted)
        elif faces is not None:
            painted = with_skin_colour(canvas, painted, faces[..., SKIN].contiguous())
        if self.options.subject_colors and self.regions.subject is not None:
            subject = resample(self.regions.subject, size_of(canvas))
            painted = with_colours_of(canvas, painted, subject)

        result = resample(painted, size_of(self.photo))
        roughness = torch.full(canvas.shape[:2], self.strength, device=canvas.device)
        if faces is not None:
            features = faces[..., FEATURES].contiguous()
            result = with_features(self.photo, result, luma(canvas) - luma(painted), features)
            roughness *= 1 - resample(features, size_of(canvas))
        if result.numel() > painted.numel():
            result = add_surface(result, painted, roughness, _coarse_map(tiles, canvas))
        return result.contiguous()

    def composite(self, painting: Tensor) -> Tensor:
        """The painting over the photo. Where there is none of it, the photo's pixels are exact."""
        photo = self.photo
        # Half strength is mostly a gentler painting, and only a little the photo showing through.
        opacity = 1 - (1 - self.strength) ** 2
        if opacity < 1:
            blended = torch.empty_like(painting)
            for rows in row_strips(size_of(photo), photo.device):
                blended[rows] = _lerp_bytes(photo[rows], painting[rows], opacity)
            painting = blended
        if self.options.only is None:
            return painting
        paints_subject = self.options.only == "subject"
        subject, background = (painting, photo) if paints_subject else (photo, painting)
        result = background.clone()
        for window, matte in self._matte.strips(photo):
            result[window] = _lerp_bytes(background[window], subject[window], matte[..., None])
        return result

    @cached_property
    def _matte(self) -> Matte:
        return Matte(self.photo, self.regions)

    @cached_property
    def _input_canvas(self) -> Tensor:
        if self.options.only == "background":
            return without_subject(self.canvas, self._matte)
        return self.canvas


def _lerp_bytes(first: Tensor, second: Tensor, share: Tensor | float) -> Tensor:
    return to_bytes(first.float().lerp_(second.float(), share))


def _coarse_map(tiles: np.ndarray | None, canvas: Tensor) -> Tensor | None:
    """`tiles` as a boolean map of cells, cropped to the canvas, which the last tiles overhang."""
    if tiles is None:
        return None
    width, height = (math.ceil(CELLS_PER_TILE * side / TILE_SIDE) for side in size_of(canvas))
    cells = tiles.repeat(CELLS_PER_TILE, 0).repeat(CELLS_PER_TILE, 1)
    return torch.from_numpy(cells[:height, :width])
