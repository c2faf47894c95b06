"""Fetching pretrained networks before the library needs them.

The library would download them itself, but without progress, and while it holds the lock under
which every network is loaded. Here a slow hub holds up only those who wait for its files.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from impasto.downloads import FILES, HEADERS, REVISIONS, locate
from impasto.errors import quiet
from impasto.masks.options import MaskOptions
from impasto.networks.recognisers import Detector, PatchFeatures, Segmenter
from impasto.options import DEFAULT_VGG, NetworkOptions
from impasto.progress import Report
from impasto.studio.tasks import Progress, SharedTask

SUBJECT_NETWORKS = (
    f"timm/{MaskOptions.classifier}",
    Detector.NAME,
    PatchFeatures.NAME,
    Segmenter.NAME,
)
LIKE_NETWORKS = (f"timm/{DEFAULT_VGG}",)


def poll_download(networks: tuple[str, ...], options: NetworkOptions) -> Progress | None:
    """Start fetching `networks` if need be. Give the progress, or None once they are here."""
    if options.weights is not None:
        return None
    return _download_task(networks).poll()


@cache
def _download_task(networks: tuple[str, ...]) -> SharedTask:
    return SharedTask(partial(_download, networks), daemon=True)


def _download(networks: tuple[str, ...], report: Report) -> None:
    # If this fails, `locate` tries once more, and its error says how to get the files by hand.
    with suppress(Exception), quiet("huggingface_hub"):
        _download_with_progress(networks, report)
    for network in networks:
        locate(network, None)


def _download_with_progress(networks: tuple[str, ...], report: Report) -> None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    missing: list[partial[Any]] = []
    for network in networks:
        revision = REVISIONS.get(network)
        for file in FILES:
            if not isinstance(try_to_load_from_cache(network, file, revision=revision), str):
                fetch = partial(hf_hub_download, network, file, revision=revision, headers=HEADERS)
                missing.append(fetch)
    if not missing:
        return

    report(0, "Asking huggingface.co for the networks that this needs")
    sizes = [fetch(dry_run=True).file_size for fetch in missing]
    counter = _ByteCounter(sum(sizes), report)
    for fetch, size in zip(missing, sizes, strict=True):
        counter.begin_file(size)
        fetch(tqdm_class=_progress_bar_class(counter.set_received))


class _ByteCounter:
    """Reports the bytes of several files, which come one after another, as one download."""

    def __init__(self, total: int, report: Report) -> None:
        self._total = total
        self._report = report
        self._file_start = 0
        self._file_end = 0
        self._received = 0

    def begin_file(self, size: int) -> None:
        self._file_start = self._file_end
        self._file_end += size
        self.set_received(0)

    def set_received(self, bytes_of_file: int) -> None:
        # The hub's Xet storage has two bars for one file. The one that is further on counts.
        received = min(self._file_start + bytes_of_file, self._file_end)
        self._received = max(self._received, received)
        amount = f"{self._received / 1e6:.0f} of {self._total / 1e6:.0f} MB"
        self._report(self._received / self._total, f"Downloading networks, just once: {amount}")


def _progress_bar_class(on_update: Callable[[int], None]) -> type:
    """Make a tqdm class that draws nothing, and passes its count to `on_update`."""
    from huggingface_hub.utils.tqdm import tqdm

    class SilentBar(tqdm):
        def __init__(self, **settings: Any) -> None:
            super().__init__(**settings | {"disable": True})
            self.count: int = settings.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self.count += int(n or 0)
            on_update(self.count)

    return SilentBar
