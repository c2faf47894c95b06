import numpy as np
import pytest
import torch
from clips import pan
from conftest import difference, sample

import impasto
from impasto.evaluation.flicker import frame_scores
from impasto.opencv import cv2
from impasto.overlap import prefetch
from impasto.painting.scene import Scene
from impasto.painting.video import frames as frame_painting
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
