"""Telling the files that we may replace from a user's own.

A file that can be made again, such as a picture or a report, is stamped: the microseconds of its modification time
are set to a number that follows from its name. Editing or renaming the file removes the stamp, and so does a copy or
a disk that doesn't keep exact times. A file with no stamp is taken to be the user's.
"""

import contextlib
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from swingy_jax.core.files import replacing

_SECOND, _MICROSECOND = 10**9, 10**3  # in nanoseconds


def _stamp(path: Path, maker: str) -> int:
    """In nanoseconds. Its microseconds are odd, so a disk that keeps only milliseconds never matches by chance."""
    number = zlib.crc32(os.fsencode(f"{maker}/{path.name}".lower()))
    return (number % 10**6 | 1) * _MICROSECOND


def is_stamped(path: Path, maker: str) -> bool:
    """Whether `path` is just as `maker`, such as "picture", left it."""
    return path.is_file() and path.stat().st_mtime_ns % _SECOND == _stamp(path, maker)


def is_users(path: Path, maker: str) -> bool:
    """Whether something is at `path` that `maker` must not replace."""
    return path.exists() and not is_stamped(path, maker)


@contextlib.contextmanager
def stamping(path: Path, maker: str) -> Iterator[Path]:
    """As `replacing`, and the new file is stamped."""
    with replacing(path) as scratch:
        yield scratch
        stamped = (int(time.time()) - 1) * _SECOND + _stamp(path, maker)  # never in the future
        with contextlib.suppress(OSError):  # some network drives refuse, and the file then counts as the user's
            os.utime(scratch, ns=(stamped, stamped))
