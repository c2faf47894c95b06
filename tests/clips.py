"""Small clips to test with, and reading results back without Impasto."""

from fractions import Fraction

import av
import numpy as np
from conftest import sample

import impasto


def pan(count=6, width=96, height=64, step=2, index=0):
    wide = sample(width + step * count, height, index)
    return [np.ascontiguousarray(wide[:, step * n : step * n + width]) for n in range(count)]


def write_clip(path, frames, times=None, codec="libx264", sound=None, rotation=0, **settings):
    """`times` are in milliseconds, and `settings` are the codec context's."""
    times = times or [40 * n for n in range(len(frames))]
    height, width = frames[0].shape[:2]
    with av.open(str(path), "w") as output:
        video = output.add_stream(codec, 25, {"crf": "8"}, time_base=Fraction(1, 1000))
        even = not (width % 2 or height % 2)
        usual = {"width": width, "height": height, "pix_fmt": "yuv420p" if even else "yuv444p"}
        for name, value in (usual | {"max_b_frames": 0} | settings).items():
            setattr(video.codec_context, name, value)
        if rotation:
            video.set_display_rotation(rotation)
        audio = output.add_stream(sound, 48_000, layout="mono") if sound else None
        output.metadata["location"] = "+48.8577+002.2950/"
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                format=video.codec_context.pix_fmt,
                dst_colorspace=settings.get("colorspace", 5),
                dst_color_range=settings.get("color_range", 1),
            )
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
        if audio:
            wave = np.sin(np.arange(48 * (times[-1] + 40), dtype=np.float32) / 20)[None] / 2
            tone = av.AudioFrame.from_ndarray(wave, "flt", "mono")
            tone.sample_rate, tone.pts = 48_000, 0
            output.mux([*audio.encode(tone), *audio.encode(None)])
    return path


def read_clip(path):
    """Its frames as RGB, and their times in milliseconds."""
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    return [f.to_ndarray(format="rgb24") for f in frames], [round(1000 * f.time) for f in frames]


def sound_packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def samples(path):
    with av.open(str(path)) as container:
        return np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])


def copied(source, target, **options):
    impasto.Painter(size=options.pop("size", None)).paint_file(source, target, **options)
    return read_clip(target)
