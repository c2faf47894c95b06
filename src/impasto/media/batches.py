"""Pictures as torch programs hold them: channels first, perhaps in a batch, on any device."""

import torch
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.media.formats import check_size
from impasto.media.pixels import check_unit_range
from impasto.media.tensors import to_bytes


def tensor_to_pictures(batch: Tensor) -> Tensor:
    """Convert a tensor of uint8, or of floats in 0..1, to (count, height, width, 3) bytes.

    The tensor is (3, height, width) or (count, 3, height, width).
    """
    if batch.ndim not in (3, 4) or batch.shape[-3] != 3 or not len(batch):
        shape = tuple(batch.shape)
        raise ImpastoError(f"expected a tensor of (3, height, width) or a batch, not {shape}")
    check_size(batch.shape[-1], batch.shape[-2])
    batch = batch.detach()
    if batch.is_floating_point():
        check_unit_range(float(batch.min()), float(batch.max()))
        batch = to_bytes(batch.float() * 255)
    elif batch.dtype != torch.uint8:
        raise ImpastoError(f"expected a tensor of uint8 or floats, not {batch.dtype}")
    return batch.reshape(-1, *batch.shape[-3:]).permute(0, 2, 3, 1).contiguous()


def as_batch(pictures: list[Tensor], like: Tensor) -> Tensor:
    """Undo `tensor_to_pictures`, giving the device, dtype and number of dimensions of `like`."""
    batch = torch.stack(pictures).permute(0, 3, 1, 2).to(like.device)
    batch = (batch / 255).to(like.dtype) if like.is_floating_point() else batch
    return batch if like.ndim == 4 else batch[0]
