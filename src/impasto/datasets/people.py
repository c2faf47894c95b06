"""Where the people in pictures are: from labels where there are any, and else from a detector."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from impasto.datasets.cache import cached
from impasto.datasets.labels import Boxes, read_boxes
from impasto.errors import NOTICES
from impasto.media.images import read_picture
from impasto.networks.pretrained import network_cache_key, shared
from impasto.networks.recognisers import Detector
from impasto.options import NetworkOptions
from impasto.overlap import prefetch
from impasto.progress import Report


def detected(paths: Sequence[Path], options: NetworkOptions, report: Report) -> Boxes:
    """The boxes that the detector finds in each of `paths`. Its answers are cached."""

    def detect(new: list[Path]) -> Iterator[np.ndarray]:
        detector = shared(Detector, options)
        for picture in prefetch(map(read_picture, new), 2):
            with torch.inference_mode():
                boxes, people = detector(picture.rgb)
            yield boxes[people]

    question = Detector.NAME, Detector.SIDE, *network_cache_key(options)
    return dict(zip(paths, cached(paths, question, detect, report, "finding people"), strict=True))


def labelled(paths: Sequence[Path], labels: Path | None) -> Boxes:
    """The boxes of those of `paths` that the file `labels` knows."""
    if labels is None:
        return {}
    known = {path.resolve(): boxes for path, boxes in read_boxes(Path(labels)).items()}
    found = {path: boxes for path in paths if (boxes := known.get(path.resolve())) is not None}
    if paths and not found:
        NOTICES.warning("%s names none of these pictures; its names are relative to it", labels)
    return found


def with_people(
    paths: Sequence[Path], labels: Path | None, options: NetworkOptions, report: Report
) -> set[Path]:
    """Those of `paths` that show a person, by `labels` or else by the detector."""
    boxes = labelled(paths, labels)
    boxes |= detected([path for path in paths if path not in boxes], options, report)
    return {path for path in paths if len(boxes[path])}
