"""What video editors need: fades, image sequences, mattes and codecs."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import pan, read_clip, write_clip
from conftest import difference, save
from PIL import Image

import impasto
from impasto.masks.subject import SubjectFinder
from impasto.media.video.clip import Excerpt
from impasto.media.video.sources import open_clip


def write_sequence(pattern, frames, first=1):
    for number, frame in enumerate(frames, first):
        save(frame, pattern % number)
    return pattern


def read_folder(folder):
    return {path.name: np.array(Image.open(path)) for path in sorted(Path(folder).iterdir())}


@pytest.mark.parametrize("backwards", [False, True])
def test_footage_fades_into_a_painting(photo, backwards):
    fade = (0.4, 0.1) if backwards else (0.1, 0.4)
    frames = list(impasto.Painter(fade=fade, fps=10, steady=False).stream([photo] * 6))
    frames = frames[::-1] if backwards else frames
    changes = [difference(frame, photo).mean() for frame in frames]
    assert changes[0] == changes[1] == 0 < changes[2] < changes[3] < changes[4]
    assert np.array_equal(frames[5], impasto.paint(photo))


def test_a_sequence_is_steadied_and_keeps_its_numbers(cli):
    write_sequence("in_%04d.png", pan(3), first=999)
    assert cli("paint", "in_%04d.png", "-o", "out/f_%04d.png")[0] == 0
    painted = read_folder("out")
    assert list(painted) == ["f_0999.png", "f_1000.png", "f_1001.png"]
    assert np.array_equal(list(painted.values()), list(impasto.Painter().stream(pan(3))))
    assert "already exists" in cli("paint", "in_%04d.png", "-o", "out/f_%04d.png")[2][0]
    assert "is an input" in cli("paint", "in_%04d.png", "-o", "in_%d.png", "--force")[2][0]


def test_either_end_may_be_a_clip(cli):
    write_sequence("in_%d.png", pan(4), first=8)
    assert cli("paint", "in_%d.png", "-o", "a.mp4", "--fps", 29.97, "--strength", 0)[0] == 0
    with av.open("a.mp4") as container:
        assert container.streams.video[0].average_rate == Fraction(30_000, 1001)
    assert cli("paint", "a.mp4", "-o", "out/%02d.png", "--strength", 0)[0] == 0
    frames = read_folder("out")
    assert list(frames) == ["01.png", "02.png", "03.png", "04.png"]
    assert difference(list(frames.values()), pan(4)).mean() < 6


def test_a_stopped_sequence_carries_on_where_it_was(folder):
    source, painter = write_sequence("in/%d.png", pan(34, 48, 32, step=1)), impasto.Painter()
    painter.paint_file(source, "whole/%02d.png")
    shares = []

    def stop_late(share, note=""):
        if share > 0.85:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="carries on after 29 frames"):
        painter.paint_file(source, "cut/%02d.png", report=stop_late)
    with pytest.raises(impasto.ImpastoError, match="already exists"):
        impasto.Painter("monet").paint_file(source, "cut/%02d.png")
    painter.paint_file(source, "cut/%02d.png", report=lambda share, note="": shares.append(share))
    whole, cut = (read_folder(name) for name in ("whole", "cut"))
    assert len(shares) < 34 and list(whole) == list(cut)
    assert difference(list(whole.values()), list(cut.values())).mean((1, 2, 3)).max() < 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in --steady -o out/", "give their pattern"),
        ("in/%d.png", "frame 3 of this sequence is missing"),
        ("none_%d.png", "no files fit"),
        ("photo.jpg -o f_%d.png", "made from a clip"),
        ("a.mp4 --codec prores -o b.webm", "prores is written as .mov"),
        ("a.mp4 --codec dnxhr", "at least 256x120"),
        ("a.mp4 --size 6x4in", "not a print's"),
        ("a.mp4 --mask short.mp4 -o b.mp4", "the matte short.mp4 ends"),
        ("photo.jpg --mask a.mp4", "a mask that moves"),
    ],
)
def test_mistakes_get_one_line(cli, folder, arguments, cause):
    write_sequence("in/%d.png", pan(4))
    Path("in/3.png").unlink()
    write_clip(folder / "a.mp4", pan(6))
    write_clip(folder / "short.mp4", pan(2))
    status, _, (line,) = cli("paint", *arguments.split())
    assert status == 1 and cause in line


def test_fps_resamples_a_clip(cli, folder):
    write_clip(folder / "a.mp4", pan(10))
    assert (
        cli("paint", "a.mp4", "--fps", 10, "--strength", 0, "--codec", "ffv1", "-o", "b.mkv")[0]
        == 0
    )
    frames, times = read_clip("b.mkv")
    assert times == [0, 100, 200, 300]
    assert difference(frames, [read_clip("a.mp4")[0][index] for index in (1, 3, 6, 8)]).mean() < 2


@pytest.mark.parametrize("matte", ["matte.mkv", "matte/%03d.png"])
def test_a_matte_follows_the_subject_and_goes_back_in_as_a_mask(cli, monkeypatch, weights, matte):
    frames = [frame // 2 for frame in pan(4, 192, 128, step=4)]
    for index, frame in enumerate(frames):
        frame[32:96, 96 - 4 * index : 160 - 4 * index, 2] += 120
    write_sequence("in/%d.png", frames)

    def find(self, picture):
        return np.float32(picture.rgb[..., 2] >= 120)

    monkeypatch.setattr(SubjectFinder, "__call__", find)
    search = "--method", "patch", "--literal", "--classifier", "classifier", "--weights", weights
    assert cli("mask", "in/%d.png", "-o", matte, *search)[0] == 0
    assert (
        cli("paint", "in/%d.png", "--mask", matte, "--only", "subject", "-o", "out/%d.png")[0] == 0
    )
    for frame, painted in zip(frames, read_folder("out").values(), strict=True):
        assert ((painted != frame).any(2) != (frame[..., 2] >= 120)).mean() < 0.025


@pytest.mark.parametrize("size", [(256, 128), (257, 129)])
@pytest.mark.parametrize("codec", impasto.PaintOptions.CODECS)
def test_every_codec_holds_the_frames(cli, codec, size):
    frames = pan(2, *size)
    write_sequence("in_%d.png", frames)
    status, (name,), _ = cli("paint", "in_%d.png", "--codec", codec, "--strength", 0)
    with open_clip(Path(name), Excerpt()) as clip:
        written = clip.video.codec_context.codec.canonical_name
        error = difference([frame.pixels for frame in clip.frames], frames).mean()
    assert status == 0 and written == codec.replace("dnxhr", "dnxhd")
    assert error == 0 if codec == "ffv1" else error < 5


@pytest.mark.parametrize("codec", [name for name in impasto.PaintOptions.CODECS if name != "ffv1"])
def test_quality_sets_a_clips_size(cli, codec):
    write_sequence("in_%d.png", pan(2, 256, 128))
    low, high = (
        Path(cli("paint", "in_%d.png", "--codec", codec, "--quality", n, "-o", f"{n}/")[1][0])
        for n in (10, 95)
    )
    assert low.stat().st_size < 0.7 * high.stat().st_size


def test_mxf_is_read_and_prores_keeps_its_timecode(cli):
    with av.open("in.mxf", "w") as output:
        output.metadata["timecode"] = "10:00:00:00"
        video = output.add_stream("mpeg2video", 25, width=96, height=64, pix_fmt="yuv420p")
        for pixels in pan(3):
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        output.mux(video.encode())
    assert cli("paint", "in.mxf", "--codec", "prores")[1] == ["in.van-gogh.mov"]
    with open_clip(Path("in.van-gogh.mov"), Excerpt()) as clip:
        assert clip.tags["timecode"] == "10:00:00:00" and len(list(clip.frames)) == 3
