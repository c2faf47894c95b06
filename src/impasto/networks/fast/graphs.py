"""CUDA graphs: one launch for a function whose tensors always have the same shapes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

_CAPTURING = threading.Lock()
"""torch allows one capture at a time in a process."""


@contextmanager
def on_side_stream(stream: torch.cuda.Stream) -> Iterator[None]:
    """Run the block on `stream`, in order with the current stream. A graph's warm-up must."""
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        yield
    torch.cuda.current_stream().wait_stream(stream)


@contextmanager
def capturing(graph: torch.cuda.CUDAGraph, stream: torch.cuda.Stream) -> Iterator[None]:
    """Record the block's kernels in `graph`. Other threads may go on using the device."""
    with _CAPTURING, torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        yield


class CudaGraph[Result]:
    """`function(*tensors)`, captured for tensors like `examples`. One thread may use it at a time.

    The function must not wait for the device. It first runs `warm_up` times as it is, so that
    kernels are compiled and cuDNN has chosen its algorithms.
    """

    def __init__(
        self, function: Callable[..., Result], examples: Sequence[Tensor], warm_up: int = 1
    ) -> None:
        # The graph reads whatever tensors the function holds, so they must live as long as it does.
        self.function = function
        self.device = examples[0].device
        self.inputs = [example.clone(memory_format=torch.contiguous_format) for example in examples]
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self.device):
            stream = torch.cuda.Stream()
            with on_side_stream(stream):
                for _ in range(warm_up):
                    function(*self.inputs)
            with capturing(self.graph, stream):
                self.result = function(*self.inputs)

    def __call__(self, *arguments: Tensor | float) -> Result:
        """The function's result, in tensors that the next call overwrites. A number fills one."""
        with torch.cuda.device(self.device):
            for held, argument in zip(self.inputs, arguments, strict=True):
                if isinstance(argument, Tensor):
                    held.copy_(argument, non_blocking=True)
                else:
                    held.fill_(argument)
            self.graph.replay()
        return self.result
