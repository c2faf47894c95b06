"""From a painted canvas to the result, for a photo and for a frame alike."""

from torch import Tensor

from impasto.masks.faces import FEATURES, SKIN
from impasto.media.tensors import extent, luma, resample
from impasto.painting.colours import with_colours_of
from impasto.painting.faces import with_features, with_skin_colour
from impasto.painting.options import PaintOptions
from impasto.painting.surface import add_surface


def finish(
    photo: Tensor, canvas: Tensor, painted: Tensor, faces: Tensor | None, options: PaintOptions
) -> Tensor:
    """The result, at `photo`'s size. All pictures are (height, width, 3) bytes.

    `canvas` is the photo at the size at which it was `painted`. `faces` is `face_maps`, or None.
    """
    features = None
    if faces is not None:
        faces = resample(faces, extent(canvas))
        features = faces[..., FEATURES]
    if options.keep_colors:
        painted = with_colours_of(canvas, painted)
    elif faces is not None:
        painted = with_skin_colour(canvas, painted, faces[..., SKIN])

    result = resample(painted, extent(photo))
    if features is not None:
        result = with_features(photo, result, luma(canvas) - luma(painted), features)
    if result.numel() > painted.numel():
        result = add_surface(result, painted, calm=features)
    return result.contiguous()
