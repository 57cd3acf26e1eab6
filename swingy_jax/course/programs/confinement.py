"""Keeping a program to its own folder. An audit hook stops accidents everywhere, and Landlock resists intent."""

import errno
import functools
import os
import site
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any, NoReturn

import swingy_render
from swingy_jax.callback_learners.workers import WORKER_ENVIRONMENT
from swingy_jax.course.programs import landlock

_PACKAGES = [Path(__file__).parents[2], Path(swingy_render.__path__[0])]
_SITE_FOLDERS = ("site-packages", "dist-packages")
_SYSTEM_FILES = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/share /usr/local/lib /usr/local/share /nix/store
    /etc/ld.so.cache /etc/localtime /etc/fonts /etc/mime.types /etc/os-release /dev/urandom /dev/random /dev/zero
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system /sys/fs/cgroup /System/Library /Library/Fonts
"""
_NEEDED_TO_START = ("SYSTEMROOT", "WINDIR", "LD_LIBRARY_PATH", "PYTHONHOME")
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Audit events, with how many of their first arguments are paths.
_LISTING = {"os.listdir": 1, "os.scandir": 1}
_CHANGING = {"os.rename": 2, "os.link": 2, "os.symlink": 2, "shutil.move": 2}
_CHANGING |= dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "shutil.rmtree"), 1)
_CHANGING |= dict.fromkeys(("os.chmod", "os.chown", "os.utime", "os.setxattr", "sqlite3.connect"), 1)
_NETWORK = {f"socket.{name}" for name in ("connect", "bind", "sendto", "sendmsg", "getaddrinfo", "gethostbyname")}
_STARTING = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"}
_STARTING |= {"_winapi.CreateProcess", "_posixsubprocess.fork_exec"}


def _package_folders() -> list[Path]:
    """With those on PYTHONPATH that `pip install --target` or a cluster's modules have filled."""
    folders = [Path(folder).absolute() for folder in sys.path if folder]
    return [path for path in folders if path.name in _SITE_FOLDERS or any(path.glob("*.dist-info"))]


def clean_environment(scratch: Path) -> dict[str, str]:
    """What a process of ours needs, with nothing else of the teacher's."""
    environment = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    programs = [Path(sys.executable).parent, Path(sys.base_prefix, "Library", "bin"), os.defpath]
    environment["PATH"] = os.pathsep.join(map(str, programs))
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(scratch))
    environment["USER"] = "student"  # PyTorch's optimizers ask, to name a cache
    return environment | program_environment()


def program_environment() -> dict[str, str]:
    """Such a process finds the packages that this one does, and opens no window."""
    added = [folder for folder in _package_folders() if str(folder) not in site.getsitepackages()]
    homes = [package.parent for package in _PACKAGES if str(package.parent) not in site.getsitepackages()]
    path = os.pathsep.join(map(str, [*homes, *added]))
    return WORKER_ENVIRONMENT | {"PYTHONPATH": path, "PYTHONUTF8": "1", "PYTHONSAFEPATH": "1"}


@functools.cache
def readable_paths() -> list[str]:
    """Python, its packages and the system's libraries. Not the folders around them, which may hold anything."""
    folders = [Path(sysconfig.get_path("stdlib")), *_package_folders(), *_PACKAGES]
    for prefix in {sys.prefix, sys.base_prefix}:
        folders += [Path(prefix, part) for part in ("bin", "lib", "lib64", "share", "DLLs", "Library", "pyvenv.cfg")]
    if sys.platform == "win32":
        folders.append(Path(os.environ["SYSTEMROOT"]))
    else:
        folders += map(Path, _SYSTEM_FILES.split())
    return sorted({_normal(folder) for folder in folders if folder.exists()})


def _normal(path: str | bytes | os.PathLike[str]) -> str:
    return os.path.normcase(os.path.realpath(os.fsdecode(path))).rstrip(os.sep) + os.sep


class _Guard:
    """An audit hook. Its refusals are PermissionErrors, which libraries are ready for."""

    def __init__(self, readable: list[str], writable: list[str], may_start_programs: bool) -> None:
        self.writable, self.readable = tuple(writable), (*readable, *writable)
        self.may_start_programs = may_start_programs

    def _refuse(self, what: str, *path: str) -> NoReturn:
        raise PermissionError(errno.EACCES, f"a submission may not {what}", *path)

    def _check(self, path: int | str | bytes | os.PathLike[str] | None, writing: bool) -> None:
        if isinstance(path, int):  # a file that is open already
            return
        path = path or "."
        if not _normal(path).startswith(self.writable if writing else self.readable):
            self._refuse(f"{'write' if writing else 'read'} outside its folder", os.fsdecode(path))

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._check(arguments[0], writing=bool(arguments[2] & _WRITING_FLAGS))
        elif event in _LISTING or event in _CHANGING:
            for path in arguments[: (_LISTING | _CHANGING)[event]]:
                self._check(path, writing=event in _CHANGING)
        elif event in _NETWORK:
            self._refuse("use the network")
        elif event in _STARTING and not self.may_start_programs:
            self._refuse("start other programs")
        elif event in ("os.kill", "os.killpg") and arguments[0] == os.getppid():
            self._refuse("stop the grader")


def confine(folder: Path, with_landlock: bool, may_read_anything: bool) -> None:
    """This process, for good. `folder` also becomes its home and its place for temporary files."""
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(folder)))
    tempfile.tempdir, sys.dont_write_bytecode = str(folder), True
    readable, writable = [*readable_paths(), _normal("/proc/self")], [_normal(folder), _normal(os.devnull)]
    if with_landlock:
        landlock.restrict(map(Path, ["/"] if may_read_anything else readable), map(Path, writable))
    # The hook can't follow into other programs, so only the kernel makes them safe to start.
    sys.addaudithook(_Guard([""] if may_read_anything else readable, writable, may_start_programs=with_landlock))
