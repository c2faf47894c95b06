"""Soft maps of where a picture's faces are, and of what each needs to stay a face."""

import numpy as np

from impasto.media.sizes import scaled, size_of
from impasto.networks.face_detector import MIN_SCORE, Face, detect_faces
from impasto.opencv import cv2

KEEP, SKIN, FEATURES = range(3)
"""The channels of `face_maps`: how far keep rises towards 1, where skin is, and how much of the
photo's eyes and mouth returns."""

CERTAIN_SCORE = 0.7
"""A detection with a lower score counts for less, so that it neither shows nor flickers."""
SMALL_FACE = 28
"""A face of this many pixels is protected most, as its eyes are finer than a stroke."""
LARGE_FACE = 160
"""A face of this many pixels is protected least, as its eyes can be painted."""
REACH = 1.5
"""The maps end this many of a face's widths and heights from its centre."""
HEAD_RADIUS = 0.85
HEAD_AND_NECK_RADII = (1.2, 1.25)
NECK_OFFSET = (0, 0.25)
"""The ovals over the head and over its skin, as shares of the face's width and height."""
EYE_RADII = (0.27, 0.22)
MOUTH_RADII = (0.33, 0.22)
"""The ovals over the features, as shares of the side of a square with the face's area."""
SKIN_TOLERANCE = 0.07
"""The difference in chromaticity from a face's own at which a pixel stops counting as its skin."""
MIN_WARMTH = 0.04
"""Skin of every tone has more red than blue. A grey or false face has no skin colour to keep."""


def face_maps(rgb: np.ndarray) -> np.ndarray | None:
    """Three channels in 0..1 at half the size of these bytes, or None if they show no face."""
    faces = detect_faces(rgb)
    if not faces:
        return None
    size = scaled(size_of(rgb), 1 / 2)
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR)
    maps = np.zeros(small.shape, np.float32)
    for face in faces:
        left, top = np.clip((face.centre - REACH * face.extent) / 2, 0, size).astype(int)
        right, bottom = np.clip((face.centre + REACH * face.extent) / 2, 0, size).astype(int)
        region = np.s_[top:bottom, left:right]
        if maps[region].size:
            np.maximum(maps[region], _maps_of(face, small[region], left, top), out=maps[region])
    return maps


def _maps_of(face: Face, rgb: np.ndarray, left: int, top: int) -> np.ndarray:
    """One face's maps, over the part of the halved picture that begins at `left` and `top`."""
    # The pixels' centres in the full-size picture, where the face was found.
    x = 2 * (np.arange(rgb.shape[1], dtype=np.float32) + left) + 1
    y = 2 * (np.arange(rgb.shape[0], dtype=np.float32)[:, None] + top) + 1

    def oval(centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """1 within about half of the radii, and easing to 0 at them."""
        centre_x, centre_y = centre.tolist()
        radius_x, radius_y = radii.tolist()
        squared = ((x - centre_x) / radius_x) ** 2 + ((y - centre_y) / radius_y) ** 2
        return np.clip(1.4 * (1 - squared), 0, 1) ** 2

    side = np.sqrt(face.extent.prod())
    smallness = float(np.interp(np.log(side), np.log([SMALL_FACE, LARGE_FACE]), (1, 0)))
    head = oval(face.centre, HEAD_RADIUS * face.extent)
    eyes = [oval(eye, side * np.array(EYE_RADII)) for eye in face.eyes]
    mouth = oval(face.mouth.mean(0), side * np.array(MOUTH_RADII))
    eyes_and_mouth = np.max([*eyes, mouth], axis=0)
    head_and_neck = oval(face.centre + face.extent * NECK_OFFSET, face.extent * HEAD_AND_NECK_RADII)

    head_keep = head * (0.2 + 0.8 * smallness)
    keep = np.maximum(head_keep, 0.75 * eyes_and_mouth)
    skin = head_and_neck * _skin_likeness(rgb, head)
    # A large face gets back a little of its eyes and mouth, and a small one some of all its detail.
    head_detail = head**2 * 0.4 * smallness
    feature_detail = eyes_and_mouth * (0.15 + 0.55 * smallness)
    features = np.maximum(head_detail, feature_detail)
    certainty = float(np.interp(face.score, (MIN_SCORE, CERTAIN_SCORE), (0.3, 1)))
    return certainty * np.dstack([keep, skin, features])


def _skin_likeness(rgb: np.ndarray, head: np.ndarray) -> np.ndarray:
    """How near each pixel's colour is to that of the face's middle, whatever its brightness."""
    # The offset keeps the noise of dark pixels from passing for colour.
    red, green, blue = (rgb[..., channel] + np.float32(10) for channel in range(3))
    total = red + green + blue
    warmth = (red - blue) / total
    greenness = green / total
    middle = head >= head.max()
    skin_warmth = np.median(warmth[middle])
    skin_greenness = np.median(greenness[middle])
    distance = cv2.magnitude((warmth - skin_warmth) / 2, 1.5 * (greenness - skin_greenness))
    likeness = np.clip(1.5 - 1.5 * distance / SKIN_TOLERANCE, 0, 1)
    return likeness * np.clip(skin_warmth / MIN_WARMTH, 0, 1)
