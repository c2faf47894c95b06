"""Each mask method's quality and warm time.

python benchmarks/masks.py PHOTOS TRUE_MASKS

The constants were chosen on the first, third, fifth... photo, so the others are scored apart.
"""

import sys
import time
from pathlib import Path
from typing import get_args

import numpy as np
from timing import hardware

import impasto
from impasto.evaluation.mask_quality import mask_curves, max_f_measure, mean_iou
from impasto.masks.options import Method
from impasto.media.images import read_mask, read_picture

if __name__ == "__main__":
    print(hardware())
    photos, truths = (sorted(Path(folder).iterdir()) for folder in sys.argv[1:3])
    for method in get_args(Method):
        rows, times = [], []
        for photo, truth in zip(photos, truths, strict=True):
            rgb, began = read_picture(photo).rgb, time.perf_counter()
            mask = impasto.importance(rgb, method)
            times.append(time.perf_counter() - began)
            rows.append(mask_curves(mask, read_mask(truth)))
        curves = np.array(rows)
        print(
            f"{method:11} max F {max_f_measure(curves):.3f}, "
            f"held out {max_f_measure(curves[1::2]):.3f}, "
            f"IoU {mean_iou(curves):.3f}, {np.median(times):.2f} s"
        )
