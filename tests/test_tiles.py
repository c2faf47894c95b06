"""The CPU's tiled backend, its kernels and the threads that run them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import ARTISTS, SECOND, difference, inputs, psnr, sample, tiny_generator, whole
from hypothesis import given
from hypothesis import strategies as st

from impasto import simd, threads
from impasto.modelfile import BUNDLED
from impasto.networks.canvas import tile_grid
from impasto.networks.fast import quantised
from impasto.networks.fast.engine import FastGenerator
from impasto.networks.fast.folding import fold_phases
from impasto.networks.fast.tiled import TiledGenerator
from impasto.networks.loading import load_generator

WIDTHS = {"encoder_widths": (16, 16, 32, 32, 64), "upscale_widths": (64, 32, 16, 16)}
"""The kernels take multiples of 16."""
needs_vnni = pytest.mark.skipif(not quantised.is_exact(), reason="needs a CPU with VNNI")


def tiled(generator, **settings):
    paint = FastGenerator(generator, **settings).for_frames(1)
    assert isinstance(paint, TiledGenerator)
    return paint


@given(
    rows=st.integers(2, 14),
    columns=st.integers(2, 14),
    level=st.sampled_from([None, 0.0, 0.6]),
    last_kernel=st.sampled_from([1, 3, 7]),
    changes=st.sampled_from([{}, SECOND, {"artists": 0, "keep": False, "noise": False}]),
)
def test_tiles_match_the_whole(rows, columns, level, last_kernel, changes):
    generator = tiny_generator(last_kernel=last_kernel, **WIDTHS, **changes)
    image, mix, keep, noise = inputs(16 * rows, 16 * columns)
    given = image, mix, keep if level is None else level, noise
    assert difference(tiled(generator)(*given), whole(generator, *given)).max() <= 0.52


def test_tiles_need_no_onednn(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    generator, given = tiny_generator(**WIDTHS), inputs(80, 144)
    painted = tiled(generator, may_quantise=True)(*given)
    assert difference(painted, whole(generator, *given)).max() <= 0.52


@given(seed=st.integers(0, 1000))
def test_repainting_some_tiles_of_the_same_picture_changes_nothing(seed):
    paint, given = tiled(tiny_generator(**WIDTHS, **SECOND)), inputs(144, 208)
    first = paint(*given)
    wanted = np.random.default_rng(seed).random(tile_grid(208, 144)) < 0.4
    assert difference(paint(*given, wanted=wanted), first).max() <= 1


def test_a_repainted_tile_is_near_to_the_new_whole_and_the_rest_stays():
    generator = load_generator(BUNDLED)
    _, mix, _, noise = inputs(192, 256, artists=ARTISTS)
    image = torch.from_numpy(sample(256, 192))
    paint = tiled(generator)
    before = paint(image, mix, 0.3, noise)
    image[80:112, 80:112] = 255 - image[80:112, 80:112]
    wanted = np.zeros((3, 4), bool)
    wanted[1, 1] = True
    after = paint(image, mix, 0.3, noise, wanted=wanted).clone()
    assert (
        psnr(after[64:128, 64:128], whole(generator, image, mix, 0.3, noise)[64:128, 64:128]) > 30
    )
    after[64:128, 64:128] = before[64:128, 64:128]
    assert torch.equal(after, before)


def test_a_pass_that_was_stopped_is_not_built_on():
    def stop(share):
        raise KeyboardInterrupt

    paint, (image, *rest) = tiled(tiny_generator(**WIDTHS)), inputs(80, 144)
    expected = paint(image, *rest)
    with pytest.raises(KeyboardInterrupt):
        paint(image.flip(0), *rest, stop)
    assert torch.equal(paint(image, *rest, wanted=np.eye(2, 3, dtype=bool)), expected)


@needs_vnni
@given(st.integers(1, 5), st.sampled_from([4, 8]), st.sampled_from(["plain", "strided", "upscale"]))
def test_a_quantised_convolution_is_a_convolution_at_any_scale(count, side, kind):
    torch.manual_seed(count)
    weight = torch.randn(16, 32, 3, 3)
    windows = torch.randn(count, side + 2, side + 2, 32) * 10.0 ** -torch.arange(count).view(
        -1, 1, 1, 1
    )
    maps, stride = windows.permute(0, 3, 1, 2), 2 if kind == "strided" else 1
    if kind == "upscale":
        maps = torch.nn.functional.interpolate(maps, scale_factor=2.0)[..., 1:-1, 1:-1]
    expected = torch.conv2d(maps, weight, stride=stride).permute(0, 2, 3, 1).flatten(1)
    weight = fold_phases(weight) if kind == "upscale" else weight
    tiles = quantised.QuantisedConvolution(weight, stride, side + 2, kind == "upscale")(windows)
    assert ((tiles.flatten(1) - expected).norm(dim=1) < 0.04 * expected.norm(dim=1)).all()


@needs_vnni
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_8_bits_stay_above_40_db(dtype):
    generator, given = load_generator(BUNDLED), inputs(144, 208, artists=ARTISTS)
    painted = tiled(generator, dtype=dtype, may_quantise=True)(*given)
    assert psnr(painted, whole(generator, *given)) > 40


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("three_threads")
class TestThreads:
    def test_all_cores_work_at_once_with_one_torch_thread_each(self):
        meeting, counts = threading.Barrier(3), []

        def work(task):
            meeting.wait(30)
            counts.append(torch.get_num_threads())

        threads.parallel_for(work, range(3))
        assert counts == [1, 1, 1]

    def test_torchs_setting_is_left_as_it_was_for_every_thread(self):
        with threads.single_threaded_torch(), ThreadPoolExecutor(1) as other:
            assert (torch.get_num_threads(), threads.core_count()) == (1, 3)
            assert other.submit(torch.get_num_threads).result() == 3
            with threads.multi_threaded_torch():
                assert torch.get_num_threads() == 3
            assert torch.get_num_threads() == 1
        assert torch.get_num_threads() == 3

    def test_an_error_in_a_helper_is_raised(self):
        meeting = threading.Barrier(3)

        def work(task):
            meeting.wait(30)
            if threading.current_thread() is not threading.main_thread():
                raise ArithmeticError

        with pytest.raises(ArithmeticError):
            threads.parallel_for(work, range(3))

    def test_the_painting_does_not_depend_on_the_cores(self):
        generator, given = load_generator(BUNDLED), inputs(144, 336, artists=ARTISTS)
        fast = FastGenerator(generator, may_quantise=True)
        on_three = fast(*given)
        torch.set_num_threads(1)
        assert torch.equal(fast(*given), on_three)


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(*_, **__):
        refusals.append(1)
        raise PermissionError

    def double(values):
        simd.store(values, (0,), simd.load(values, (0,), 4) * 2)

    refusals, values = [], np.arange(4, dtype=np.float32)
    monkeypatch.setattr("os.makedirs", refuse)
    simd.kernel(double)(values)
    assert refusals and values.tolist() == [0, 2, 4, 6]
