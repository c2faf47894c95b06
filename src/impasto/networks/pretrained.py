"""Pretrained networks, by their names on Hugging Face. None ever runs on random weights."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.media.picture import resize
from impasto.media.sizes import Size
from impasto.networks.devices import choose_device, exclusive, quick_dtype
from impasto.networks.options import NetworkOptions

_LOADING = threading.Lock()
"""transformers' lazy imports, and its changes to torch's defaults, are not safe among threads."""
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}
"""The commits that Impasto is tested with. A network that the user names is taken as it is."""
HEADERS = {"user-agent": "impasto"}
"""In place of the hub's own, which lists the versions of what is installed."""
FILES = ("config.json", "model.safetensors")
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def locate(name: str, weights: Path | None) -> Path:
    """The folder with a network's files. Only its first use touches the network."""
    if weights is not None:
        short = name.rpartition("/")[2]
        for folder in (Path(weights, name), Path(weights, short)):
            if all((folder / file).is_file() for file in FILES):
                return folder
        target = Path(weights, short)
        raise ImpastoError(
            f"{name} is not here; get it with: hf download {name} --local-dir {target}", weights
        )

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = REVISIONS.get(name)
    try:
        paths = [try_to_load_from_cache(name, file, revision=revision) for file in FILES]
        if not all(isinstance(path, str) for path in paths):
            with quiet("huggingface_hub"):
                paths = [
                    hf_hub_download(name, file, revision=revision, headers=HEADERS)
                    for file in FILES
                ]
    except Exception as error:  # The hub lets its HTTP client's own errors through.
        raise ImpastoError(
            f"cannot download {name} from huggingface.co ({type(error).__name__}); where you "
            f"can, run `hf download {name} --local-dir DIR/{name}`, then pass --weights DIR"
        ) from error
    return Path(str(paths[-1])).parent


@contextmanager
def quiet(library: str) -> Iterator[None]:
    import logging

    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _loading(name: str, folder: Path) -> Iterator[None]:
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    except (OSError, RuntimeError, ValueError, KeyError, SafetensorError) as error:
        raise ImpastoError(f"these are not the whole weights of {name}", folder) from error


def timm_model(name: str, weights: Path | None) -> Any:
    """A timm network in float32 on the CPU. The "timm/" of its name may be left out."""
    name = name if "/" in name else f"timm/{name}"
    folder = locate(name, weights)
    import timm

    with _loading(name, folder):
        return timm.create_model(f"local-dir:{folder}", pretrained=True).eval()


def transformers_model(kind: str, name: str, weights: Path | None, adjust: Any = None) -> Any:
    """A network of the transformers class `kind`, whose config `adjust` may first change."""
    folder = locate(name, weights)
    import transformers
    from transformers.utils import logging

    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        with _loading(name, folder), quiet("transformers"):
            network = getattr(transformers, kind)
            config = network.config_class.from_pretrained(folder)
            if adjust:
                adjust(config)
            model, found = network.from_pretrained(
                folder, config=config, use_safetensors=True, output_loading_info=True
            )
            if found["missing_keys"]:
                raise KeyError(found["missing_keys"])
    finally:
        if bars:
            logging.enable_progress_bar()
    return model


class Pretrained:
    """A frozen network on its device, in its precision."""

    def __init__(self, model: Any, device: torch.device, dtype: torch.dtype) -> None:
        self.device = device
        self.dtype = dtype
        self.model = model.requires_grad_(False).to(device, self.dtype)
        settings = getattr(model, "pretrained_cfg", {})
        self.mean, self.std = (
            torch.tensor(settings.get(key, usual), device=device)[:, None, None]
            for key, usual in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD))
        )

    def standardised(self, images: Tensor) -> Tensor:
        """(batch, 3, height, width) in 0..1 as the network's input."""
        return ((images - self.mean) / self.std).to(self.dtype, memory_format=torch.channels_last)

    def prepare(self, rgb: np.ndarray, size: Size) -> Tensor:
        """(height, width, 3) bytes as the network's input, (1, 3, *size reversed)."""
        pixels = torch.tensor(np.ascontiguousarray(resize(rgb, size)), device=self.device) / 255
        return self.standardised(pixels[None].permute(0, 3, 1, 2))


def shared(kind: Callable[..., Any], options: NetworkOptions, *arguments: str) -> Any:
    """`kind(device, dtype, weights, *arguments)`, loaded once and kept for later calls."""
    device = choose_device(options.device)
    with exclusive(device), _LOADING:
        return _shared(
            kind, device, quick_dtype(device, options.precision), options.weights, *arguments
        )


def identity_of(options: NetworkOptions) -> tuple[object, ...]:
    """All in `options` that can change a pretrained network's answers."""
    return options.weights, quick_dtype(choose_device(options.device), options.precision)


@lru_cache(maxsize=8)
def _shared(kind: Callable[..., Any], *arguments: Any) -> Any:
    return kind(*arguments)
