"""A clip stays the clip. Most tests paint with the identity, so that any change is the media's."""

import errno
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pytest
import torch
from clips import copied, pan, read_clip, samples, sound_packets, write_clip
from conftest import difference
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import impasto
from impasto.media.video.clip import Excerpt
from impasto.media.video.colour import Colour, PlanarCodec
from impasto.media.video.encoding import ClipWriter
from impasto.media.video.sources import open_clip
from impasto.painting.video.frames import FramePainter


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.usefixtures("identity")
class TestMedia:
    @settings(max_examples=12)
    @given(
        width=st.integers(17, 90),
        height=st.integers(17, 90),
        gaps=st.lists(st.integers(10, 400), max_size=6),
        suffix=st.sampled_from([".mp4", ".mov", ".mkv", ".webm"]),
    )
    def test_every_frame_keeps_its_size_and_time(self, width, height, gaps, suffix):
        times = np.cumsum([0, *gaps]).tolist()
        frames = pan(len(times), width, height)
        with TemporaryDirectory() as folder:
            source = write_clip(Path(folder, "in.mkv"), frames, times)
            result, kept = copied(source, Path(folder, "out" + suffix))
        assert kept == times
        assert difference(result, frames).mean() < 6

    @pytest.mark.parametrize("turns", [1, 2, 3])
    def test_a_rotated_clip_comes_out_upright(self, tmp_path, turns):
        source = write_clip(tmp_path / "in.mp4", pan(), rotation=90 * turns)
        result, _ = copied(source, tmp_path / "out.mp4")
        assert difference(result, np.rot90(pan(), turns, (1, 2))).mean() < 6

    @pytest.mark.parametrize(("matrix", "levels"), [(1, 1), (1, 2), (5, 1), (5, 2)])
    def test_range_and_matrix_stay(self, tmp_path, matrix, levels):
        frames = [np.full((32, 32, 3), (200, 40, 90), np.uint8)]
        source = write_clip(tmp_path / "in.mp4", frames, colorspace=matrix, color_range=levels)
        result, _ = copied(source, tmp_path / "out.mp4")
        with av.open(tmp_path / "out.mp4") as container:
            frame = next(container.decode(video=0))
        assert (frame.colorspace, frame.color_range) == (matrix, levels)
        assert difference(result, frames).max() <= 4

        colour = Colour(matrix, levels == 2)
        codec = PlanarCodec(colour, torch.device("cpu"))
        with open_clip(source, Excerpt(), planar=True) as clip:
            planes = torch.tensor(next(clip.frames).pixels)
        assert clip.colour.matrix == matrix
        assert difference(codec.to_rgb(planes), frames[0]).max() <= 3
        assert difference(codec.to_planes(torch.tensor(frames[0])), planes).max() <= 2

    @pytest.mark.parametrize(("transfer", "white"), [(18, 191), (16, 148)])
    def test_hdr_is_tone_mapped(self, tmp_path, transfer, white):
        """BT.2408's reference white must come out bright, and a colour must keep its strength."""
        frame = np.zeros((32, 96, 3), np.uint8)
        frame[:, 32:64], frame[:, 64:] = white, (white * 0.9, white * 0.5, white * 0.45)
        hdr = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9}
        source = write_clip(tmp_path / "in.mp4", [frame], pix_fmt="yuv420p10le", **hdr)
        (result,), _ = copied(source, tmp_path / "out.mp4")
        black, bright, red = result[16, 16::32].astype(int)
        assert black.max() < 8 and bright.min() > 185 and np.ptp(bright) < 6
        assert red[0] - red[1] > 1.3 * 0.4 * white

    def test_sound_is_copied_and_the_place_is_not(self, tmp_path):
        source = write_clip(tmp_path / "in.mp4", pan(12), sound="aac")
        copied(source, tmp_path / "out.mp4")
        assert sound_packets(tmp_path / "out.mp4") == sound_packets(source)
        assert np.array_equal(samples(tmp_path / "out.mp4"), samples(source))
        with av.open(source) as before, av.open(tmp_path / "out.mp4") as after:
            assert "location" in before.metadata and "location" not in after.metadata

    def test_sound_is_encoded_anew_where_it_must_be(self, tmp_path):
        source = write_clip(tmp_path / "in.mp4", pan(12), sound="aac")
        _, times = copied(source, tmp_path / "out.webm")
        sound = samples(tmp_path / "out.webm")
        assert len(times) == 12 and abs(sound.size / 48 - 480) < 60 and 0.3 < sound.std() < 0.4

    def test_an_excerpt(self, tmp_path):
        source = write_clip(tmp_path / "in.mp4", pan(25), sound="aac")
        result, times = copied(source, tmp_path / "out.mp4", start=0.4, duration=0.2)
        assert times == [0, 40, 80, 120, 160]
        assert difference(result, pan(25)[10:15]).mean() < 6
        assert abs(samples(tmp_path / "out.mp4").size / 48 - 200) < 45
        assert copied(source, tmp_path / "small.mp4", size=48)[0][0].shape == (32, 48, 3)
        with pytest.raises(impasto.ImpastoError, match="no frames from 9 s"):
            copied(source, tmp_path / "late.mp4", start=9)

    @pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
    def test_an_animation_keeps_delays_loops_and_holes(self, cli, suffix):
        stills = [Image.fromarray(frame).convert("RGBA") for frame in pan(3)]
        for index, still in enumerate(stills):
            still.paste((0, 0, 0, 0), (20 * index, 0, 20 * index + 16, 16))
        clearing = {".gif": {"disposal": 2}}.get(suffix, {})
        delays = [50, 300, 120]
        stills[0].save(f"in{suffix}", append_images=stills[1:], duration=delays, loop=3, **clearing)
        assert cli("paint", f"in{suffix}", "-o", f"out{suffix}")[0] == 0
        with Image.open(f"out{suffix}") as result:
            assert result.info["loop"] == 3
            for made, still, delay in zip(
                ImageSequence.Iterator(result), stills, delays, strict=True
            ):
                pixels = np.array(made.convert("RGBA"))
                assert made.info["duration"] == delay
                assert np.array_equal(pixels[..., 3], still.getchannel("A"))
                assert difference(pixels, still)[16:].mean() < 8

    @pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
    def test_a_truncated_clip_is_named(self, cli, folder, suffix):
        whole = write_clip(folder / f"in{suffix}", pan(40)).read_bytes()
        Path(f"in{suffix}").write_bytes(whole[: len(whole) * 2 // 3])
        status, _, (error,) = cli("paint", f"in{suffix}", "-o", "out.mp4")
        assert status == 1 and f"in{suffix}" in error and "truncated" in error
        assert not Path("out.mp4").exists()

    def test_a_playlist_is_not_followed(self, cli, folder):
        write_clip(folder / "secret.mp4", pan())
        Path("list.mp4").write_text("ffconcat version 1.0\nfile secret.mp4\n")
        status, _, (error,) = cli("paint", "list.mp4")
        assert status == 1 and "not a clip" in error

    def test_ctrl_c_leaves_the_finished_part_under_another_name(self, cli, folder, monkeypatch):
        write_clip(folder / "in.mp4", pan(20), sound="aac")
        seen = []

        def paint(self, rgb, *_):
            seen.append(rgb)
            if len(seen) > 8:
                raise KeyboardInterrupt
            return rgb

        monkeypatch.setattr(FramePainter, "__call__", paint)
        status, _, (error,) = cli("paint", "in.mp4", "-o", "out.mp4")
        assert status == 130 and "out.partial.mp4" in error
        assert listing(folder) == ["in.mp4", "out.partial.mp4", "photo.jpg"]
        assert len(read_clip("out.partial.mp4")[0]) == 8
        assert abs(samples("out.partial.mp4").size / 48 - 320) < 45

    def test_a_full_disk_leaves_nothing(self, cli, folder, monkeypatch):
        def write(self, frame):
            raise OSError(errno.ENOSPC, "No space left on device")

        write_clip(folder / "in.mp4", pan())
        monkeypatch.setattr(ClipWriter, "write", write)
        status, _, (error,) = cli("paint", "in.mp4", "-o", "out.mp4")
        assert status == 1 and "out.mp4: No space left" in error
        assert listing(folder) == ["in.mp4", "photo.jpg"]


def test_a_clip_is_painted_as_its_stream_is(cli, folder):
    source = write_clip(folder / "in.mp4", pan(4))
    assert cli("paint", "in.mp4", "--artist", "monet") == (0, ["in.monet.mp4"], [])
    with open_clip(source, Excerpt()) as clip:
        expected = list(impasto.Painter("monet").stream(frame.pixels for frame in clip.frames))
    assert difference(read_clip("in.monet.mp4")[0], expected).mean() < 7


def test_pipe_to_pipe(folder):
    source = write_clip(folder / "in.mkv", pan(5), sound="aac")
    command = sys.executable, "-m", "impasto", "live", "-", "-o", "-"
    done = subprocess.run(command, input=source.read_bytes(), capture_output=True, check=True)
    Path("out.mkv").write_bytes(done.stdout)
    assert np.diff(read_clip("out.mkv")[1]).tolist() == [40] * 4
    assert sound_packets("out.mkv") == sound_packets(source)


def test_a_camera_is_recorded(cli, monkeypatch):
    class Camera:
        def read(self):
            return True, pan(1)[0]

        def release(self):
            pass

    monkeypatch.setattr("cv2.VideoCapture", lambda number: Camera())
    assert cli("live", "-o", "me.mp4", "--duration", "0.6")[0] == 0
    frames, times = read_clip("me.mp4")
    assert frames[0].shape == (64, 96, 3) and times == sorted(set(times)) and times[-1] < 600


def test_like_reports_the_steps_within_every_frame(folder, weights):
    source, shares = write_clip(folder / "in.mp4", pan(2, step=8)), []
    options = {"like": "photo.jpg", "weights": weights, "vgg": "vgg", "subject": "none"}
    painter = impasto.Painter(steps=2, **options)
    painter.paint_file(source, "out.mp4", report=lambda share, note="": shares.append(share))
    assert len({share for share in shares if 0 < share < 0.5}) > 1
    assert len({share for share in shares if 0.5 < share < 1}) > 1
    assert shares == sorted(shares) and shares[-1] == 1
