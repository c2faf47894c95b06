"""The same work through the library, the command line, the studio and an exported model.

python benchmarks/interfaces.py PHOTO...

The studio is driven in Chromium, and timed from a click until the result is in the page.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright
from timing import IMPASTO, hardware, in_turns, process

import impasto

ONNX_PIXELS = 2_100_000


def studio_paint(page: Page) -> None:
    """Press Paint, and wait for the download."""
    links = page.locator("#jobs a[download]")
    count = links.count()
    page.get_by_role("button", name="Paint", exact=True).click()
    links.nth(count).wait_for(timeout=0)


def studio_preview(page: Page) -> None:
    """Change a setting, and wait for the preview."""
    page.get_by_label("Keep the colours").click()
    page.locator("#stage[aria-busy=false]").wait_for(timeout=0)


def wait_for_thumbnails(page: Page) -> None:
    expect(page.locator("#artists img.stale")).to_have_count(0, timeout=0)


def photo_times(photo: Path, page: Page, scratch: Path) -> dict[str, float]:
    import onnxruntime

    out, pixels = scratch / "out.jpg", np.asarray(impasto.open_image(photo).convert("RGB"))
    page.locator("#source-file").set_input_files(photo)
    expect(page.locator("#source-name")).to_have_text(photo.name, timeout=0)
    wait_for_thumbnails(page)
    contenders = {
        "paint, array": lambda: impasto.paint(pixels),
        "paint, library": lambda: impasto.Painter().paint_file(photo, out, force=True),
        "paint, command": lambda: process(*IMPASTO, "paint", photo, "-o", out, "--force"),
        "paint, studio": lambda: studio_paint(page),
        "preview, studio": lambda: studio_preview(page),
        "thumbnails, studio": lambda: wait_for_thumbnails(page),
        "mask, library": lambda: impasto.importance(photo),
        "mask, command": lambda: process(*IMPASTO, "mask", photo, "-o", out, "--force"),
    }
    if pixels[..., 0].size <= ONNX_PIXELS:
        session = onnxruntime.InferenceSession(scratch / "model.onnx")
        inputs = {"image": pixels, "keep": np.float32([[impasto.PaintOptions.keep]])}
        contenders["paint, ONNX Runtime"] = lambda: session.run(None, inputs)
    return in_turns(contenders, rounds=2)


def main(photos: list[Path], scratch: Path) -> None:
    print(hardware())
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    seconds, _ = process(*IMPASTO, "export", "--artist", "van-gogh", "-o", scratch / "model.onnx")
    print(f"export {seconds:.1f} s")
    command = [*IMPASTO, "studio", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as studio, sync_playwright() as driver:
        try:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(studio.stdout.readline().decode())
            wait_for_thumbnails(page)
            for photo in photos:
                print(photo.name, impasto.open_image(photo).size)
                for name, seconds in photo_times(photo, page, scratch).items():
                    print(f"  {name:20} {seconds:6.2f} s")
        finally:
            studio.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main([*map(Path, sys.argv[1:])], Path(folder))
