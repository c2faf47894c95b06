import threading

import numpy as np
import pytest
import torch
from clips import pan
from conftest import difference, sample
from hypothesis import given
from hypothesis import strategies as st

import impasto
from impasto.evaluation.flicker import frame_scores
from impasto.opencv import cv2
from impasto.overlap import in_background, prefetch
from impasto.painting.feedforward import FeedForward, FeedForwardFrames
from impasto.painting.scene import Scene
from impasto.painting.video import frames as frame_painting
from impasto.painting.video import layers, numba_layers
from impasto.painting.video.clips import completed
from impasto.painting.video.motion import MotionTracker
from impasto.painting.video.repaint import KEY_INTERVAL
from impasto.painting.warping import warp_array, warp_tensor


def painted(frames, **options):
    return list(impasto.Painter(**options).stream(frames))


def test_strokes_move_with_the_scene_and_stay_sharp():
    frames = pan(8, 192, 128, step=3)
    steady, loose = frame_scores(frames, [painted(frames), painted(frames, steady=False)]).mean(0)
    error, sharpness = steady / loose
    assert error < 0.4 and sharpness > 0.85


def test_no_steady_paints_each_frame_as_a_photo():
    assert np.array_equal(painted(pan(3), steady=False), [impasto.paint(f) for f in pan(3)])


def test_a_still_scene_holds_still_under_sensor_noise(photo):
    noise = np.random.default_rng(0).normal(0, 2, (8, *photo.shape))
    result = painted((photo + noise).clip(0, 255).astype(np.uint8))
    assert difference(result[1:], result[:-1]).mean() < 0.6


@pytest.mark.parametrize(("grain", "side"), [(3, 1), (8, 1), (6, 3)])
def test_grain_on_a_plain_wall_is_not_taken_for_motion(grain, side):
    noise = np.random.default_rng(0).normal(150, grain, (6, 96 // side, 144 // side, 1))
    frames = noise.astype(np.uint8).repeat(side, 1).repeat(side, 2).repeat(3, 3)
    steady, loose = (np.array(painted(frames, steady=flag), float) for flag in (True, False))
    assert abs(np.diff(steady, axis=0)).mean() < 0.8 * abs(np.diff(loose, axis=0)).mean()


def test_a_cut_or_a_new_size_starts_afresh():
    frames = [*pan(3), sample(index=1), sample(50, 40)]
    for frame, result in zip(frames[3:], painted(frames)[3:], strict=True):
        assert np.array_equal(result, impasto.paint(frame))


def test_what_has_gone_leaves_no_ghost():
    empty = sample(192, 128)
    filled = empty.copy()
    filled[40:80, 60:100] = 255
    after = painted([filled, filled, empty])[-1]
    assert difference(after, impasto.paint(empty))[44:76, 64:96].mean() < 8


@pytest.fixture
def painted_tiles(monkeypatch):
    """For each pass of the generator, the tiles that it was asked for, or None for all."""
    asked = []
    paint = FeedForwardFrames.__call__

    def watched(self, canvas, keep, tiles, report):
        asked.append(tiles)
        return paint(self, canvas, keep, tiles, report)

    monkeypatch.setattr(FeedForwardFrames, "__call__", watched)
    return asked


def test_a_still_scene_is_painted_only_at_key_frames(photo, painted_tiles):
    result = painted([photo] * (2 * KEY_INTERVAL + 1), device="cpu")
    assert difference(result, result[0]).max() <= 1
    assert painted_tiles == [None] * 3


def test_only_the_tiles_that_changed_are_painted_again(painted_tiles):
    empty = sample(256, 192)
    filled = empty.copy()
    filled[84:108, 148:172] = 255, 0, 255
    before, after = painted([empty, filled], device="cpu")
    assert np.argwhere(painted_tiles[1]).tolist() == [[1, 2]]
    fresh = impasto.paint(filled)
    inside = np.s_[88:104, 152:168]
    assert difference(after, fresh)[inside].mean() < 0.15 * difference(before, fresh)[inside].mean()
    assert difference(after, before)[:, :100].mean() < 1


def test_painting_every_frame_whole_gives_the_same_clip(monkeypatch, painted_tiles):
    """A GPU does so, and plans afterwards."""
    frames = pan(KEY_INTERVAL + 2, 192, 128, step=3)
    expected = painted(frames, device="cpu")
    for_frames = FeedForward.for_frames

    def for_whole_frames(self, canvas):
        method = for_frames(self, canvas)
        method.paints_every_frame = True
        return method

    monkeypatch.setattr(FeedForward, "for_frames", for_whole_frames)
    painted_tiles.clear()
    assert difference(painted(frames, device="cpu"), expected).mean((1, 2, 3)).max() < 1.5
    assert painted_tiles == [None] * len(frames)


def test_a_slow_change_of_light_shows_without_lag():
    frames = [(sample(192, 128) * (1 - 0.012 * index)).astype(np.uint8) for index in range(16)]
    steady, loose = (np.mean(painted(frames, steady=flag), (1, 2, 3)) for flag in (True, False))
    assert loose[0] - loose[-1] > 10
    assert np.abs(steady - loose).max() < 0.25 * (loose[0] - loose[-1])


def test_key_frames_do_not_pulse():
    frames = pan(2 * KEY_INTERVAL + 2, 192, 128, step=1)
    errors, sharpness = frame_scores(frames, [painted(frames)])[KEY_INTERVAL - 1 :, 0].T
    assert errors.max() < 1.5 * np.median(errors)
    assert sharpness.max() < 1.1 * sharpness.min()


def test_a_matte_that_moves_over_still_footage_brings_new_paint():
    photo = sample(192, 128)
    covering = np.zeros((128, 192), np.uint8)
    covering[30:100, 20:90] = 255
    pipeline = impasto.Painter(mask=covering, only="background").pipeline
    painter, tracker = frame_painting.FramePainter(pipeline, None), MotionTracker()
    for mask in (covering, np.roll(covering, 90, 1)):
        result = completed(painter(torch.from_numpy(photo), tracker(photo), 0, mask))
    expected = impasto.paint(photo, mask=mask, only="background")
    assert difference(result, expected)[40:90, 30:80].mean() < 6


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 9), st.booleans(), st.floats(0, 1))
def test_the_cpus_layers_agree_with_the_gpus(width, height, field_side, is_key, share):
    random = torch.Generator().manual_seed(width)
    fresh = torch.from_numpy(sample(width, height))
    held = torch.from_numpy(
        np.dstack([sample(width, height, n) for n in (1, 2, 3)])[..., :8].copy()
    )
    fields = torch.rand(field_side, field_side + 1, 4, generator=random)
    fields[..., :2] = 12 * fields[..., :2] - 6
    given = held, fresh, fields, torch.tensor(share), torch.tensor(float(is_key))
    for fast, plain in zip(numba_layers.carry(*given), layers.carry(*given), strict=True):
        assert difference(fast, plain).max() <= 2


def test_the_gpus_arithmetic_steadies_a_whole_shot(monkeypatch):
    frames = pan(KEY_INTERVAL + 2, 192, 128, step=3)
    expected = painted(frames)
    monkeypatch.setattr("impasto.painting.video.steady.numba_layers", layers)
    assert difference(painted(frames), expected).mean((1, 2, 3)).max() < 1


@given(st.integers(1, 4), st.integers(1, 4))
def test_the_cpus_sharpening_agrees_with_the_gpus(rows, columns):
    blend = np.dstack([sample(24 * columns, 24 * rows)] * 2)[..., :4].copy()
    blend[..., 3] //= 4
    given = torch.from_numpy(blend), torch.linspace(-9, 9, 36).view(3, 4, 3)
    expected = layers.restore(*given)
    change = difference(expected, blend[..., :3]).mean()
    assert difference(numba_layers.restore(*given), expected).mean() < 0.15 * change


@given(st.integers(1, 150), st.integers(1, 150), st.sampled_from([0.5, 1, 2.5]))
def test_a_stream_of_any_size_is_painted(width, height, brush):
    frames = pan(3, width, height, step=5)
    result = painted(frames, brush=brush)
    assert np.shape(result) == np.shape(frames)
    assert np.array_equal(result[0], impasto.paint(frames[0], brush=brush))


def test_a_stream_answers_each_frame_before_it_takes_the_next():
    frames = iter(pan(3))
    next(impasto.Painter().stream(frames))
    assert len(list(frames)) == 2


def test_the_subject_is_found_on_key_frames_and_moves_between(monkeypatch):
    searches, centres = [], []

    def find(picture):
        searches.append(1)
        mask = np.zeros((128, 192), np.float32)
        mask[40:80, 100:140] = 1
        return mask

    def composite(self, painting):
        profile = self.regions.subject.sum(0)
        centres.append(float(profile @ torch.linspace(0, 192, len(profile)) / profile.sum()))
        return painting

    monkeypatch.setattr(frame_painting, "SUBJECT_INTERVAL", 5)
    monkeypatch.setattr(Scene, "composite", composite)
    painter = impasto.Painter()
    painter.pipeline.protection.finder = find
    list(painter.stream(pan(6, 192, 128, step=3)))
    assert len(searches) == 2
    assert np.diff(centres[:5]) == pytest.approx(-3, abs=0.6)


def test_like_paints_a_stream(weights):
    options = {"like": sample(index=2), "weights": weights, "vgg": "vgg", "subject": "none"}
    first, second = painted(pan(2), steps=2, **options)
    assert difference(first[:, 2:], second[:, :-2]).mean() < difference(first, second).mean()


def test_the_gpus_sampler_agrees_with_the_cpus(photo):
    pixels, flow = torch.tensor(photo).float(), torch.tensor([2.25, -1.5]).expand(64, 96, 2)
    expected = warp_array(pixels.numpy(), flow.contiguous().numpy(), cv2.INTER_CUBIC)
    assert difference(warp_tensor(pixels, flow), expected).max() < 1


def test_reading_ahead_is_bounded():
    numbers = iter(range(1, 100))
    queue = prefetch(numbers, 3)
    assert next(queue) == 1
    queue.close()
    assert next(numbers) <= 5


def test_nothing_runs_in_the_background_after_a_failure():
    done, all_queued = [], threading.Event()

    def work(number):
        all_queued.wait(30)
        done.append(1 / number)

    with pytest.raises(ZeroDivisionError), in_background(work, 3) as hand_over:
        for number in (1, 0, 2):
            hand_over(number)
        all_queued.set()
    assert done == [1]
