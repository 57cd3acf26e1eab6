"""What learners are built from, as `sj.parts`. Each is imported when first used, so tables start without Flax."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
