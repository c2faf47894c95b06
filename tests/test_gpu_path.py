"""The Triton kernels, in Triton's interpreter where there is no GPU."""

import os
import subprocess
import sys

import pytest
import torch

pytest.importorskip("triton")

from conftest import ARTISTS, SECOND, difference, inputs, psnr, tiny_generator, whole

from impasto.modelfile import BUNDLED
from impasto.networks.fast import engine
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
from impasto.networks.fast import triton_lfn as k
floats = "sums", "nodes", "scale", "shift"
numbers = "height", "width", "channels", "step", "groups", "group_size", "margin", "reflect"
fixed = dict(GROUP=32, LANES=32, PIXELS=128, BLOCK=128, EPSILON=1e-4, SLOPE=0.2)
absent = dict.fromkeys(["grain", "canvas", "skipped", "gate", "bypass"])
for kernel, more in (k.cell_sums, {}), (k.node_statistics, {}), (k.finish, {}), (k.finish, absent):
    constants = {name: value for name, value in (fixed | more).items() if name in kernel.arg_names}
    kinds = dict.fromkeys(floats, "*fp32") | dict.fromkeys(numbers, "i32")
    kinds |= dict.fromkeys(constants, "constexpr")
    signature = {name: kinds.get(name, "*fp16") for name in kernel.arg_names}
    source = triton.compiler.ASTSource(kernel, signature, constants)
    assert triton.compile(source, GPUTarget("cuda", 90, 32)).asm["cubin"]
"""
    (tmp_path / "build.py").write_text(code)
    settings = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, tmp_path / "build.py"], check=True, env=settings)


@pytest.mark.parametrize("fault", [0, 40])
def test_only_a_run_of_one_size_compiles_and_only_if_it_agrees(monkeypatch, recwarn, fault):
    fast, given, calls = engine.FastGenerator(tiny_generator()), inputs(32, 32), []
    expected = fast(*given)

    def compiled(*_):
        calls.append(1)
        return expected ^ fault

    fast.can_compile = True
    monkeypatch.setattr(fast, "_compile", lambda *_: compiled)
    for _ in range(engine.REPEATS - 2):
        fast(*given)
    assert not calls
    for _ in range(3):
        assert torch.equal(fast(*given), expected)
    assert (len(calls), len(recwarn)) == ((1, 1) if fault else (3, 0))


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a CUDA GPU")
def test_the_graph_follows_its_inputs():
    generator, (image, mix, keep, noise) = (
        load_generator(BUNDLED),
        inputs(272, 400, artists=ARTISTS),
    )
    other = image.flip(0), mix.flip(0), 0.7, -noise
    expected = whole(generator, *other)
    fast = engine.FastGenerator(generator.cuda(), torch.float16)
    for _ in range(engine.REPEATS):
        fast(image, mix, keep, noise)
    assert fast.can_compile and psnr(fast(*other), expected) > 45
