"""One process, or the several that torchrun starts, behind the same few calls."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from impasto.devices import choose_device


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader searches for people, speaks and writes."""
        return self.rank == 0

    def from_leader[Result](self, work: Callable[[], Result]) -> Result:
        box: list[Any] = [work() if self.leads else None]
        if self.count > 1:
            dist.broadcast_object_list(box)
        return box[0]

    def mean(self, values: Tensor | list[float]) -> list[float]:
        """The same numbers in every process, so that all take the same decisions."""
        values = torch.as_tensor(values, device=self.device)
        if self.count > 1:
            dist.all_reduce(values)
        return (values / self.count).tolist()


@contextmanager
def joined(device_name: str) -> Iterator[Ranks]:
    device = choose_device(device_name)
    alone = int(os.environ.get("WORLD_SIZE", 1)) == 1
    if device.type == "cuda":
        device = device if alone else choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
    with torch.cuda.device(device if device.type == "cuda" else -1):
        if alone:
            yield Ranks(device)
            return
        # The others wait while the leader lists the data and searches it for people.
        backend = "nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, timeout=timedelta(hours=6))
        try:
            yield Ranks(device, dist.get_rank(), dist.get_world_size())
        finally:
            dist.destroy_process_group()
