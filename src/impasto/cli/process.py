"""Settings of the whole process. The command line owns its process; the library is a guest."""

import logging
import os
import signal
from types import FrameType

from impasto.errors import STOP_SIGNALS
from impasto.networks.heap import allow_malloc_tuning


def take_over_process() -> None:
    from PIL import Image

    # Impasto has a higher limit of its own, which it checks on every picture.
    Image.MAX_IMAGE_PIXELS = None
    # It logs the damage that it then raises, which would make a second line.
    logging.getLogger("tifffile").disabled = True
    # AV1's encoder writes a page of settings to the terminal, unless told to write errors only.
    os.environ.setdefault("SVT_LOG", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    allow_malloc_tuning()
    for kind in STOP_SIGNALS:
        # What nohup or a shell has set to be ignored stays so.
        if signal.getsignal(kind) == signal.SIG_DFL:
            signal.signal(kind, _stop_as_on_ctrl_c)


def _stop_as_on_ctrl_c(number: int, frame: FrameType | None) -> None:
    # A closing terminal signals twice, and the second must not cut the saving short.
    for kind in STOP_SIGNALS:
        if signal.getsignal(kind) == _stop_as_on_ctrl_c:
            signal.signal(kind, signal.SIG_IGN)
    raise KeyboardInterrupt
