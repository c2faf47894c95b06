"""`impasto live` choosing its size, on a clock that the tests move."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from impasto.painting.video import pacing
from impasto.progress import ignore

WHOLE, RATE = (1280, 720), 24


def run(chooser, load_at_full_size, frames):
    """The sizes chosen on a machine whose time goes with the area."""
    sizes = []
    for _ in range(frames):
        sizes.append(chooser.size_for(WHOLE))
        chooser.record(load_at_full_size * chooser.scale**2 / RATE, WHOLE)
    return sizes


@given(st.floats(1, 15))
def test_a_slow_machine_settles_on_a_size_that_keeps_up(load):
    chooser = pacing.SizeChooser(RATE)
    sizes = run(chooser, load, 400)
    assert 0.5 < load * chooser.scale**2 < 1
    assert len(set(sizes[RATE:])) == 1


def test_a_stall_changes_nothing():
    chooser = pacing.SizeChooser(RATE)
    for seconds in (4, 3):
        chooser.record(seconds, WHOLE)
    assert set(run(chooser, 0.5, 200)) == {WHOLE}


def test_the_size_has_a_floor_and_grows_back():
    chooser = pacing.SizeChooser(RATE)
    assert run(chooser, 500, 100)[-1] == (256, 144)
    assert run(chooser, 0.3, 300)[-1] == WHOLE


@pytest.mark.parametrize(("load", "widths"), [(0.5, {1280}), (2.8, {1280, 640})])
def test_frames_keep_their_size_and_the_choice_is_told(monkeypatch, caplog, load, widths):
    clock, seen = [0.0], set()
    monkeypatch.setattr(pacing, "perf_counter", lambda: clock[0])

    def paint(rgb, *_):
        seen.add(rgb.shape[1])
        clock[0] += load * (rgb.shape[1] / 1280) ** 2 / RATE
        return 255 - rgb

    paint.device, paint.needs_motion = torch.device("cpu"), False
    paced, frame = pacing.PacedPainter(paint, RATE), torch.zeros(720, 1280, 3, dtype=torch.uint8)
    for _ in range(30):
        assert torch.equal(paced(frame, None, 0, None, ignore), 255 - frame)
    assert seen == widths
    assert caplog.text.count("painting at 640x360 for 24 frames/s") == len(widths) - 1
