import os
import subprocess
import sys
from pathlib import Path


def test_a_built_wheel_paints_outside_the_checkout(folder):
    def python(*arguments, **settings):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **settings)

    python("-m", "build", "--no-isolation", "--outdir", "dist", Path(__file__).parents[1])
    (wheel,) = folder.glob("dist/*.whl")
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", wheel)
    code = "import impasto; assert 'site' in impasto.__file__; import impasto.__main__"
    python("-c", code, "paint", "photo.jpg", env=os.environ | {"PYTHONPATH": str(folder / "site")})
    assert (folder / "photo.van-gogh.jpg").exists()
