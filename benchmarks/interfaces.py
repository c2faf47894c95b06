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
from playwright.sync_api import Page, sync_playwright
from timing import IMPASTO, hardware, in_turns, process

import impasto

PREVIEWS = "[...document.querySelectorAll('#compared img')]"
LINKS = "[...document.querySelectorAll('#files a[download]')]"
ONNX_PIXELS = 2_100_000


def after(page: Page, click: str, elements: str) -> None:
    """Click on a text, and wait for `elements` to have new, loaded contents."""
    state = f"{elements}.map(e => e.src ?? e.href).pop()"
    before = page.evaluate(state)
    page.get_by_text(click, exact=True).click()
    changed = f"old => {state} !== old && {elements}.every(e => e.complete !== false)"
    page.wait_for_function(changed, arg=before, timeout=0)


def photo_times(photo: Path, page: Page, scratch: Path) -> dict[str, float]:
    import onnxruntime

    out, pixels = scratch / "out.jpg", np.asarray(impasto.open_image(photo).convert("RGB"))
    page.reload()
    page.locator("#styles img").first.wait_for()
    page.locator("#upload input[type=file]").set_input_files(photo)
    page.wait_for_timeout(6000)
    contenders = {
        "paint, array": lambda: impasto.paint(pixels),
        "paint, library": lambda: impasto.Painter().paint_file(photo, out, force=True),
        "paint, command": lambda: process(*IMPASTO, "paint", photo, "-o", out, "--force"),
        "paint, studio": lambda: after(page, "Paint", LINKS),
        "preview, studio": lambda: after(page, "Keep the colours", PREVIEWS),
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
            for photo in photos:
                print(photo.name, impasto.open_image(photo).size)
                for name, seconds in photo_times(photo, page, scratch).items():
                    print(f"  {name:20} {seconds:6.2f} s")
        finally:
            studio.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main([*map(Path, sys.argv[1:])], Path(folder))
