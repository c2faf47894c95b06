"""What goes with a clip's frames: sound, subtitles, tags, transparency and timing."""

from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pytest
from clips import copied, pan, read_clip, write_clip
from conftest import difference
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import impasto
from impasto.media.video.clip import Excerpt
from impasto.media.video.sources import open_clip
from impasto.media.video.tags import later_timecode
from impasto.media.video.wording import is_plain_wording

pytestmark = pytest.mark.usefixtures("identity")
MILLISECOND = Fraction(1, 1000)


def write_beep(path, codec, rate=48_000, layout="stereo", start=0):
    """One second, with a flash and a beep in its middle."""
    with av.open(str(path), "w") as output:
        name = "libx264" if path.suffix in (".ts", ".mkv", ".mov", ".mp4") else "mpeg2video"
        video = output.add_stream(name, 25, width=64, height=48, pix_fmt="yuv420p")
        audio = output.add_stream(codec, rate, {"strict": "-2"}, layout=layout)
        for index in range(25):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 255 * (index == 13), np.uint8))
            frame.pts = 25 * start + index
            output.mux(video.encode(frame))
            samples = np.arange(index * rate // 25, (index + 1) * rate // 25, dtype=np.float32)
            wave = np.sin(samples * (3000 / rate))[None] * (index == 13) / 2
            sound = av.AudioFrame.from_ndarray(wave.astype(np.float32), "fltp", "mono")
            sound.sample_rate, sound.pts = rate, start * rate + int(samples[0])
            output.mux(audio.encode(sound))
        output.mux([*video.encode(), *audio.encode()])
    return path


def flashes_and_beeps(path):
    """Their times as a player has them, which counts samples from the sound's first."""
    frames, times = read_clip(path)
    with av.open(str(path)) as container:
        sounds, resampler = list(container.decode(audio=0)), av.AudioResampler("flt", "mono", 8000)
    wave = np.hstack([p.to_ndarray()[0] for sound in sounds for p in resampler.resample(sound)])
    loud = np.flatnonzero(abs(wave) > 0.4 * abs(wave).max()) / 8000 + sounds[0].time
    flashes = [time / 1000 for frame, time in zip(frames, times, strict=True) if frame.mean() > 128]
    return flashes, loud[np.diff(loud, prepend=-1) > 0.2].tolist()


PLAYED = {".mp4": {"aac", "mp3"}, ".webm": {"opus"}, ".mov": {"aac", "pcm_s16le"}}
TARGETS = st.sampled_from([".mp4", ".mov", ".mkv", ".webm"])


@settings(max_examples=16)
@given(
    st.sampled_from(
        [
            (".avi", "libmp3lame", 11_025),
            (".mkv", "libmp3lame", 11_025),
            (".mkv", "eac3", 48_000),
            (".mkv", "ac3", 48_000),
            (".mkv", "flac", 44_100),
            (".mkv", "libopus", 48_000),
            (".mov", "pcm_s16le", 44_100),
            (".mp4", "aac", 44_100),
            (".vob", "ac3", 48_000),
            (".mpeg", "mp2", 44_100),
        ]
    ),
    TARGETS,
)
@example((".avi", "libmp3lame", 11_025), ".mp4")
@example((".mov", "pcm_s16le", 44_100), ".mp4")
@example((".mkv", "ac3", 48_000), ".mp4")
def test_any_sound_plays_and_stays_with_its_picture(kind, suffix):
    with TemporaryDirectory() as folder:
        source, target = (
            write_beep(Path(folder, "in" + kind[0]), *kind[1:]),
            Path(folder, "out" + suffix),
        )
        copied(source, target)
        before, after = (np.subtract(*flashes_and_beeps(path)) for path in (source, target))
        with av.open(target) as result:
            codec = result.streams.audio[0].codec_context.codec.canonical_name
    assert after == pytest.approx(before, abs=0.03)
    assert codec in PLAYED.get(suffix, {codec})


def test_a_sound_track_that_states_no_channels_is_encoded_anew(tmp_path, caplog):
    source = write_clip(tmp_path / "in.mov", pan(), sound="pcm_s16le")
    data = bytearray(source.read_bytes().replace(b"chan", b"free"))
    channel_count = data.rindex(b"sowt") + 20
    data[channel_count : channel_count + 2] = bytes(2)
    source.write_bytes(data)
    with av.open(source) as damaged:
        assert damaged.streams.audio[0].codec_context.layout.nb_channels == 0

    frames, _ = copied(source, tmp_path / "out.mov")
    assert len(frames) == len(pan())
    assert "damaged pieces of sound became silence" in caplog.text


@settings(max_examples=10)
@given(
    st.sampled_from(["aac", "ac3", "mp2"]),
    st.lists(st.tuples(st.sampled_from([1, 500, 90_000]), st.booleans()), min_size=2, max_size=3),
    TARGETS,
)
@example("ac3", [(1, False), (1, True)], ".webm")
def test_joined_recordings_play_one_after_the_other(codec, pieces, suffix):
    with TemporaryDirectory() as folder:
        joined, target = Path(folder, "joined.ts"), Path(folder, "out" + suffix)
        for start, surround in pieces:
            layout = "5.1" if surround and codec == "ac3" else "stereo"
            piece = write_beep(Path(folder, "piece.ts"), codec, layout=layout, start=start)
            with joined.open("ab") as file:
                file.write(piece.read_bytes())
        copied(joined, target)
        flashes, beeps = flashes_and_beeps(target)
    assert flashes == pytest.approx(0.53 + np.arange(len(pieces)), abs=0.03)
    assert beeps == pytest.approx(flashes, abs=0.03)


TELEMETRY = [
    "GPS (8.5456, 47.3977, 19)",
    "[latitude: 47.397700] [longitude: 8.545600]",
    "47°23'N 8°32'E",
    "47:23:51 N",
    "$GPRMC,123519,A,4807.038,N",
    "lat 473977000",
    "north 47 23 51, east 8 32 44",
    "8FVC9GXW+37",
    "u0qjd2e",
    "47.4, 8.5",
    "Lat 47.39",
    "///filled.count.soap",
    "纬度47.3977",
]
SPEECH = [
    "Hello",
    "It was 1969, at 10:30.",
    "That's $1,000,000, or $3.50 for 1.5 litres!",
    "Room 101, 2nd floor",
]


@pytest.mark.parametrize("text", TELEMETRY + SPEECH)
def test_wording_is_told_from_data(text):
    assert is_plain_wording(text) == (text in SPEECH)


def write_rip(path, *tracks):
    """A second of Matroska with chapters, tags, and subtitle tracks of these cues."""
    with av.open(str(path), "w") as output:
        output.metadata.update(creation_time="2020-05-06T07:08:09Z", timecode="01:00:00:00")
        output.metadata.update(title="Holiday", serial="secret", comment="secret")
        chapters = [(1, 0, 400, "One"), (2, 400, 1000, "Two")]
        output.set_chapters(
            [
                {"id": n, "start": a, "end": b, "time_base": MILLISECOND, "metadata": {"title": t}}
                for n, a, b, t in chapters
            ]
        )
        video = output.add_stream("libx264", 25, width=96, height=64, pix_fmt="yuv420p")
        streams = [output.add_mux_stream("subrip", time_base=MILLISECOND) for _ in tracks]
        for stream in streams:
            stream.metadata.update(title="Commentary", language="fra")
        for stream, cues in zip(streams, tracks, strict=True):
            for index, text in enumerate(cues):
                packet = av.Packet(text.encode())
                packet.stream, packet.time_base = stream, MILLISECOND
                packet.pts = packet.dts = 200 * index
                packet.duration = 150
                output.mux(packet)
        for pixels in pan(25):
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        output.mux(video.encode())
    return path


def cues_in(path):
    with av.open(str(path)) as container:
        return [
            (round(1000 * packet.pts * packet.time_base), event.dialogue.decode())
            for packet in container.demux(container.streams.subtitles)
            for event in (packet.decode() if packet.size else ())
        ]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_wording_and_tags_are_kept_and_a_position_is_not(cli, folder, suffix):
    write_rip(folder / "in.mkv", ["Height 19 m", *TELEMETRY[:3]], [*SPEECH, TELEMETRY[0]])
    status, _, notices = cli("paint", "in.mkv", "-o", "out" + suffix)
    assert status == 0 and len(notices) == 2 and "in.mkv: left out subtitle track 1" in notices[1]
    assert cues_in("out" + suffix) == [(200 * index, text) for index, text in enumerate(SPEECH)]
    assert not any(word in Path("out" + suffix).read_bytes() for word in (b"47.39", b"secret"))
    with open_clip(Path("out" + suffix), Excerpt()) as clip:
        assert clip.tags["creation_time"].startswith("2020-05-06T07:08:09")
        assert (clip.tags["title"], clip.tags["timecode"]) == ("Holiday", "01:00:00:00")
        assert [(c["start"], c["metadata"]["title"]) for c in clip.chapters] == [
            (0, "One"),
            (400, "Two"),
        ]
        assert {"Commentary", "fra"} <= set(clip.subtitles[0].metadata.values())


def test_an_excerpt_moves_chapters_subtitles_and_timecode(tmp_path):
    copied(write_rip(tmp_path / "in.mkv", SPEECH), tmp_path / "out.mkv", start=0.48)
    assert cues_in(tmp_path / "out.mkv") == [(0, SPEECH[2]), (120, SPEECH[3])]
    with open_clip(tmp_path / "out.mkv", Excerpt()) as clip:
        assert clip.tags["timecode"] == "01:00:00:12"
        assert [(chapter["start"], chapter["end"]) for chapter in clip.chapters] == [(0, 520)]


@pytest.mark.parametrize(
    ("before", "after"), [("00:00:59;29", "00:01:00;02"), ("00:09:59;29", "00:10:00;00")]
)
def test_drop_frame_timecode(before, after):
    assert later_timecode(before, 1, Fraction(30_000, 1001)) == after


@pytest.mark.parametrize("suffix", [".webm", ".mkv", ".mov", ".png", ".mp4"])
@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [("in.webm", "libvpx-vp9", "yuva420p"), ("in.mov", "prores_ks", "yuva444p10le")],
)
def test_a_cut_out_stays_cut_out_or_gets_a_white_ground(tmp_path, name, codec, layout, suffix):
    pixels = np.dstack([pan(1)[0], np.full((64, 96), 255, np.uint8)])
    pixels[:, :48] = (0, 255, 0, 0)
    with av.open(tmp_path / name, "w") as output:
        video = output.add_stream(codec, 25, width=96, height=64, pix_fmt=layout)
        for _ in range(2):
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgba")))
        output.mux(video.encode())
    impasto.Painter().paint_file(tmp_path / name, tmp_path / f"out{suffix}")
    result = np.array(impasto.open_image(tmp_path / f"out{suffix}"))
    assert difference(result[:, 56:, :3], pixels[:, 56:, :3]).mean() < 8
    if suffix == ".mp4":
        assert result[:, :40].min() > 250
    else:
        assert difference(result[..., 3], pixels[..., 3]).mean() < 1


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
@pytest.mark.parametrize("fps", [60, 120])
def test_a_fast_clip_plays_at_its_speed_as_an_animation(tmp_path, suffix, fps):
    times = [round(1000 * index / fps) for index in range(fps)]
    source = write_clip(tmp_path / "in.mp4", pan(fps), times, sample_aspect_ratio=Fraction(3, 2))
    with av.open(source) as container:
        length = container.duration / 1000
    impasto.Painter().paint_file(source, tmp_path / f"out{suffix}")
    with Image.open(tmp_path / f"out{suffix}") as result:
        delays = [frame.copy().info["duration"] for frame in ImageSequence.Iterator(result)]
        assert result.size == (144, 64)
    assert min(delays) > 10 and sum(delays) == pytest.approx(length, abs=45)
