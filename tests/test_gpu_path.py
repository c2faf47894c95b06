"""The Triton kernels, in Triton's interpreter where there is no GPU."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import MagicMock

import pytest
import torch

pytest.importorskip("triton")

from conftest import ARTISTS, SECOND, difference, inputs, psnr, tiny_generator, whole

from impasto.modelfile import BUNDLED
from impasto.networks.fast import engine, graphed, graphs
from impasto.networks.fast.folded import Folded
from impasto.networks.fast.fused import FusedBackend
from impasto.networks.loading import load_generator

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@torch.inference_mode()
def paint_fused(generator, dtype, image, mix, keep, noise):
    folded = Folded(generator.to(DEVICE), dtype)
    return FusedBackend(folded, mix)(image.to(DEVICE), keep, noise).cpu()


@pytest.mark.parametrize(
    ("size", "level", "changes"),
    [
        ((32, 32), None, SECOND),
        ((48, 144), 0.4, {"last_kernel": 7, "upscale_widths": (64, 12, 8, 3)}),
        ((80, 32), 0.0, {"artists": 0, "keep": False, "noise": False, "decoder_blocks": 0}),
    ],
)
def test_fused_matches_the_reference(size, level, changes):
    generator, (image, mix, keep, noise) = tiny_generator(**changes), inputs(*size)
    given = image, mix, keep if level is None else level, noise
    expected = whole(generator, *given)
    assert difference(paint_fused(generator, torch.float32, *given), expected).max() <= 1


def test_the_bundled_model_in_half_precision_stays_above_45_db():
    generator, given = load_generator(BUNDLED), inputs(32, 96, artists=ARTISTS)
    expected = whole(generator, *given)
    assert psnr(paint_fused(generator, torch.float16, *given), expected) > 45


def test_the_kernels_compile_for_a_real_gpu(tmp_path):
    """The interpreter accepts code that the compiler does not."""
    code = """
import triton
from triton.backends.compiler import GPUTarget
from impasto.networks.fast import triton_lfn as k, triton_pixels as p
floats = "sums", "nodes", "scale", "shift"
numbers = "height", "width", "channels", "step", "groups", "group_size", "margin", "reflect"
fixed = dict(GROUP=32, LANES=32, PIXELS=128, BLOCK=128, EPSILON=1e-4, SLOPE=0.2)
fixed |= dict(CHANNELS=16, OUTPUTS=16, KERNEL=3)
absent = dict.fromkeys(["grain", "canvas", "skipped", "gate", "bypass"])
kernels = k.cell_sums, k.node_statistics, k.finish, p.from_bytes, p.to_bytes
for kernel, more in [(kernel, {}) for kernel in kernels] + [(k.finish, absent)]:
    constants = {name: value for name, value in (fixed | more).items() if name in kernel.arg_names}
    kinds = dict.fromkeys(floats, "*fp32") | dict.fromkeys(numbers, "i32")
    kinds |= dict.fromkeys(constants, "constexpr") | {"image": "*u8"}
    signature = {name: kinds.get(name, "*fp16") for name in kernel.arg_names}
    source = triton.compiler.ASTSource(kernel, signature, constants)
    assert triton.compile(source, GPUTarget("cuda", 90, 32)).asm["cubin"]
"""
    (tmp_path / "build.py").write_text(code)
    settings = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, tmp_path / "build.py"], check=True, env=settings)


class ReplayedGraph:
    """Stands in for `CudaGraph`: like it, it copies its arguments and reuses its result."""

    def __init__(self, function, examples):
        self.function = function
        self.inputs = [example.clone() for example in examples]
        self.result = None

    def __call__(self, *arguments):
        for held, argument in zip(self.inputs, arguments, strict=True):
            held.copy_(torch.as_tensor(argument))
        result = self.function(*self.inputs)
        self.result = result if self.result is None else self.result.copy_(result)
        return self.result


@pytest.fixture
def with_triton(monkeypatch):
    """A generator that takes the GPU's path, and the list of its fused passes."""
    passes = []
    fused_pass = FusedBackend.__call__

    def counted(*arguments):
        passes.append(1)
        return fused_pass(*arguments)

    monkeypatch.setattr(FusedBackend, "__call__", counted)
    monkeypatch.setattr(graphed, "CudaGraph", ReplayedGraph)
    fast = engine.FastGenerator(tiny_generator().to(DEVICE))
    fast.can_fuse = True
    return fast, passes


def test_photos_never_switch_kernels(with_triton):
    fast, passes = with_triton
    given = [part.to(DEVICE) for part in inputs(32, 32)]
    first, *later = (fast(*given) for _ in range(15))
    assert not passes and all(torch.equal(first, painted) for painted in later)


def test_frames_take_the_fused_kernels_from_the_first_on(with_triton):
    fast, passes = with_triton
    image, mix, keep, noise = (part.to(DEVICE) for part in inputs(32, 32))
    paint = fast.for_frames(32 * 32)
    first = paint(image, mix, keep, noise)
    assert len(passes) == 2
    second = paint(image.flip(0), mix, 0.7, noise)
    assert difference(first.cpu(), fast(image, mix, keep, noise).cpu()).max() <= 1
    assert difference(second.cpu(), fast(image.flip(0), mix, 0.7, noise).cpu()).max() <= 1


def test_fused_kernels_that_disagree_are_not_used(with_triton, monkeypatch):
    fast, _ = with_triton
    given = [part.to(DEVICE) for part in inputs(32, 32)]
    monkeypatch.setattr(FusedBackend, "__call__", lambda *_: fast(*given) ^ 40)
    with pytest.warns(UserWarning, match="differ from plain PyTorch"):
        painted = fast.for_frames(32 * 32)(*given)
    assert torch.equal(painted, fast(*given))


@pytest.mark.parametrize("has_compiler", [False, True])
def test_frames_are_fused_only_where_triton_can_compile(has_compiler, monkeypatch):
    monkeypatch.setattr(engine, "can_compile", lambda: has_compiler)
    monkeypatch.setattr(engine, "Folded", lambda *_, **__: MagicMock(device=torch.device("cuda")))
    paint = engine.FastGenerator(tiny_generator()).for_frames(32 * 32)
    assert type(paint) is (graphed.GraphedGenerator if has_compiler else engine.FastGenerator)


def test_two_threads_never_capture_at_once(monkeypatch):
    capturing, overlaps = [], []

    @contextmanager
    def capture(*_, **__):
        capturing.append(1)
        time.sleep(0.02)
        overlaps.append(len(capturing))
        yield
        capturing.pop()

    monkeypatch.setattr(graphs.torch, "cuda", MagicMock(graph=capture))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: graphs.CudaGraph(torch.neg, [torch.ones(2)]), range(4)))
    assert overlaps == [1, 1, 1, 1]


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a CUDA GPU")
def test_the_graph_follows_its_inputs(recwarn):
    generator = load_generator(BUNDLED)
    image, mix, keep, noise = inputs(272, 400, artists=ARTISTS)
    expected = whole(generator, image.flip(0), mix.flip(0), 0.7, -noise)
    paint = engine.FastGenerator(generator.cuda(), torch.float16).for_frames(noise.numel())
    image, mix, keep, noise = (part.cuda() for part in (image, mix, keep, noise))
    paint(image, mix, keep, noise)
    mix = mix.flip(0)
    paint(image, mix, keep, noise)
    assert psnr(paint(image.flip(0), mix, 0.7, -noise).cpu(), expected) > 45
    assert not [warning for warning in recwarn if "fused" in str(warning.message)]
