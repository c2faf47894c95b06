"""The options of the studio's server."""

from dataclasses import dataclass
from pathlib import Path

from impasto.errors import check_range
from impasto.options import NetworkOptions


@dataclass(frozen=True, kw_only=True)
class StudioOptions(NetworkOptions):
    model: Path | None = None
    """A model file to use in place of the bundled one."""
    port: int = 7860
    """0 takes any that is free."""
    browser: bool = True
    """Open the page in a browser."""
    upload_megabytes: int = 500
    """The largest file that the page takes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("port", self.port, 0, 65_535)
        check_range("upload_megabytes", self.upload_megabytes, 1, 1_000_000)
