"""Confinement by Linux itself, which needs no rights and can't be undone: Landlock for files, seccomp for the rest.

The numbers are those of <linux/landlock.h>, <linux/seccomp.h> and the kernel's tables of system calls.
"""

import ctypes
import errno
import os
import platform
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION = _RULE_PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE, _IOCTL = 1 << 6 | 1 << 11, 1 << 14, 1 << 15
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL
_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # and 16 from version 5
_SCOPES_VERSION, _SIGNALS_AND_ABSTRACT_SOCKETS = 6, 3

_SET_SECCOMP, _SET_NO_NEW_PRIVILEGES, _SECCOMP_FILTER = 22, 38, 2
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _ANSWER_WITH_ERRNO, _X32_CALLS = 0x7FFF0000, 0x00050000, 0x40000000
_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# Each call's number on those two, in that order.
_REFUSED = {"socket": (41, 198), "io_uring_setup": (425, 425)}
_IGNORED = {
    # So that whatever it starts stays in its process group, and ends with it.
    "setsid": (112, 157),
    "setpgid": (109, 154),
    # Landlock doesn't guard these. They seem to succeed, since copying a file calls them.
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utimensat": (280, 88),
}


def _call(function: str, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def version() -> int:
    """0 where Landlock is missing or switched off."""
    if sys.platform != "linux" or platform.machine() not in _ARCHITECTURES:
        return 0
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


def _restrict_files(readable: Iterable[Path], writable: Iterable[Path]) -> None:
    known = version()
    all_rights = (1 << _RIGHTS_IN_VERSION.get(known, 16)) - 1
    attributes = struct.pack("QQQ", all_rights, 0, _SIGNALS_AND_ABSTRACT_SOCKETS if known >= _SCOPES_VERSION else 0)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for paths, rights in (readable, _EXECUTE | _READ_FILE | _READ_DIR), (writable, all_rights & ~_MAKE_DEVICES):
        for path in paths:
            if path.exists():
                descriptor = os.open(path, os.O_PATH)
                rule = struct.pack("=Qi", rights if path.is_dir() else rights & _FILE_RIGHTS, descriptor)
                _call("syscall", _ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule, 0)
                os.close(descriptor)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _filter_system_calls() -> None:
    """Each instruction is an operation, how many to skip if true and if false, and an operand."""
    column = list(_ARCHITECTURES).index(platform.machine())
    refuse = _RETURN, 0, 0, _ANSWER_WITH_ERRNO | errno.EACCES
    program = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, _ARCHITECTURES[platform.machine()]), refuse]
    program += [(_LOAD, 0, 0, 0), (_JUMP_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for calls, answer in (_REFUSED, refuse), (_IGNORED, (_RETURN, 0, 0, _ANSWER_WITH_ERRNO)):
        for numbers in calls.values():
            if (number := numbers[column]) is not None:
                program += [(_JUMP_IF_EQUAL, 0, 1, number), answer]
    program.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    _call("prctl", _SET_SECCOMP, _SECCOMP_FILTER, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def restrict(readable: Iterable[Path], writable: Iterable[Path]) -> None:
    """This thread, and every thread and process that it starts."""
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _restrict_files(readable, writable)
    _filter_system_calls()
