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

from impasto.devices import choose_device, exclusive, preferred_dtype
from impasto.downloads import locate
from impasto.errors import ImpastoError, quiet
from impasto.media.picture import resize
from impasto.media.sizes import Size
from impasto.options import NetworkOptions

_LOADING = threading.Lock()
"""transformers' lazy imports, and its changes to torch's defaults, are not safe among threads."""
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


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

    had_progress_bars = logging.is_progress_bar_enabled()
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
        if had_progress_bars:
            logging.enable_progress_bar()
    return model


class Pretrained:
    """A frozen network on its device, in its precision."""

    def __init__(self, model: Any, device: torch.device, dtype: torch.dtype) -> None:
        self.device = device
        self.dtype = dtype
        self.model = model.requires_grad_(False).to(device, self.dtype)
        settings = getattr(model, "pretrained_cfg", {})
        self.mean = torch.tensor(settings.get("mean", IMAGENET_MEAN), device=device)[:, None, None]
        self.std = torch.tensor(settings.get("std", IMAGENET_STD), device=device)[:, None, None]

    def standardised(self, images: Tensor) -> Tensor:
        """(batch, 3, height, width) in 0..1 as the network's input."""
        return ((images - self.mean) / self.std).to(self.dtype, memory_format=torch.channels_last)

    def prepare(self, rgb: np.ndarray, size: Size) -> Tensor:
        """Resize (height, width, 3) bytes to `size`, and standardise them as a batch of one."""
        pixels = torch.tensor(np.ascontiguousarray(resize(rgb, size)), device=self.device) / 255
        return self.standardised(pixels[None].permute(0, 3, 1, 2))


def shared(kind: Callable[..., Any], options: NetworkOptions, *arguments: str) -> Any:
    """`kind(device, dtype, weights, *arguments)`, loaded once and kept for later calls."""
    device = choose_device(options.device)
    with exclusive(device), _LOADING:
        dtype = preferred_dtype(device, options.precision)
        return _load_once(kind, device, dtype, options.weights, *arguments)


def network_cache_key(options: NetworkOptions) -> tuple[object, ...]:
    """Everything in `options` that can change a pretrained network's answers, as a cache key."""
    return options.weights, preferred_dtype(choose_device(options.device), options.precision)


@lru_cache(maxsize=8)
def _load_once(kind: Callable[..., Any], *arguments: Any) -> Any:
    return kind(*arguments)
