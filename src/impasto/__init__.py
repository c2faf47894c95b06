"""Turn photos and video into paintings in an artist's style."""

import lazy_loader

# The names in __init__.pyi load on first use: torch takes seconds, which --help must not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
