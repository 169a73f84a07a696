"""The bytes of a data file, however it is compressed. Every reader opens its files here."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from paddle_compat.base.text import printable

PathLike = str | os.PathLike[str]

PIECE_BYTES = 1 << 22
_MAX_WRAPPINGS = 3  # A browser may gzip a download that was gzipped already.
_NAMES_SHOWN = 20
_GZIP = b"\x1f\x8b\x08"
_XZ = b"\xfd7zXZ\x00"
_BZIP2 = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)")
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|meta|title|script|\?xml|!--"
    rb"|(h[1-6]|br|div|p|pre|center|style|link|error)[\s/>]|a href)"
)
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
# zipfile reports encryption and unknown methods as RuntimeError, and bad offsets as ValueError.
_DAMAGE = (OSError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class FormatError(ValueError):
    """A data file is damaged, ambiguous, or not of the kind that was asked for."""


class DamageError(FormatError):
    """An archive or a compressed file does not unpack."""


@contextmanager
def reporting_damage(name: str, offset: int | None = None) -> Iterator[None]:
    """Turn the many errors of the decompressors into one that names the file."""
    where = name if offset is None else f"{name}, after byte {offset}"
    try:
        yield
    except FormatError:
        raise
    except EOFError:
        raise DamageError(
            f"{where}: the compressed data is truncated; download the file again"
        ) from None
    except _DAMAGE as error:
        raise DamageError(f"{where}: the file is damaged ({error})") from None


class Stream(io.RawIOBase):
    """Up to `size` bytes of `file`, from where it stands. Asking for too much costs nothing."""

    def __init__(self, name: str, file: Any, size: int | None = None) -> None:
        self.name = name
        self._file = file
        self._start = file.tell()
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with reporting_damage(self.name, self._position):
            if whence == os.SEEK_END and self._size is None:
                offset += self._file.seek(0, os.SEEK_END) - self._start
            elif whence != os.SEEK_SET:
                offset += self._position if whence == os.SEEK_CUR else self._size or 0
            self._position = max(offset, 0)
            self._file.seek(self._start + self._position)
        return self._position

    def read(self, count: int = -1) -> bytes:
        """`count` bytes, or fewer at the end. Memory grows only as the bytes really arrive."""
        wanted = count if count >= 0 else 1 << 63
        if self._size is not None:
            wanted = min(wanted, self._size - self._position)
        pieces = []
        with reporting_damage(self.name, self._position):
            while wanted > 0 and (piece := self._file.read(min(wanted, PIECE_BYTES))):
                pieces.append(piece)
                wanted -= len(piece)
                self._position += len(piece)
        return b"".join(pieces)

    def readinto(self, buffer: Any) -> int:
        piece = self.read(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def read_exactly(self, count: int) -> bytes:
        end = self._position + count
        content = self.read(count)
        if len(content) < count:
            raise FormatError(
                f"{self.name}: truncated: expected at least {end} bytes, found {self._position}"
            )
        return content

    def expect_end(self) -> None:
        """Reaching the end also makes a decompressor verify its checksum."""
        end = self._position
        if self.read(1):
            raise FormatError(f"{self.name}: the data goes on past its declared end at byte {end}")


@dataclass(frozen=True)
class Source:
    """A file, or one member of an archive, that can be read any number of times."""

    path: str
    member: str | None = None
    # Where a tar member lies in the unpacked archive: (offset, size). A zip member has none.
    span: tuple[int, int] | None = None

    @classmethod
    def of(cls, path: PathLike | Source) -> Source:
        return path if isinstance(path, Source) else cls(os.path.expanduser(os.fsdecode(path)))

    @property
    def name(self) -> str:
        return self.path if self.member is None else f"{self.path}:{self.member}"

    @property
    def basename(self) -> str:
        return os.path.basename(self.member or self.path)

    def error(self, problem: str, line: int | None = None) -> FormatError:
        return FormatError(self._message(problem, line))

    def warn(self, problem: str, line: int | None = None) -> None:
        warnings.warn(self._message(problem, line), stacklevel=2)

    def warn_unused(self, paths: Sequence[str], why: str) -> None:
        if paths:
            more = f" and {len(paths) - _NAMES_SHOWN} more" * (len(paths) > _NAMES_SHOWN)
            self.warn(f"left out {', '.join(paths[:_NAMES_SHOWN])}{more}: {why}")

    def _message(self, problem: str, line: int | None) -> str:
        where = self.name if line is None else f"{self.name}, line {line}"
        return printable(f"{where}: {problem}")

    @contextmanager
    def open(self, unzip: bool = True) -> Iterator[Stream]:
        """The content, unpacked. With `unzip`, a zip of one file counts as compression."""
        mode = os.stat(self.path).st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise self.error("a pipe or a device cannot be read once per pass; save it to a file")
        with ExitStack() as stack:
            file: Any = stack.enter_context(open(self.path, "rb"))
            with reporting_damage(self.name):
                if self.member is not None:
                    file = self._open_member(self._unpack(file, stack, unzip=False), stack)
                file = self._unpack(file, stack, unzip)
            yield Stream(self.name, file)

    def _open_member(self, archive: Any, stack: ExitStack) -> Any:
        if self.span is None:
            members = stack.enter_context(zipfile.ZipFile(archive))
            return stack.enter_context(members.open(str(self.member)))
        archive.seek(self.span[0])
        return io.BufferedReader(Stream(self.name, archive, self.span[1]))

    def _unpack(self, file: Any, stack: ExitStack, unzip: bool) -> Any:
        for _ in range(_MAX_WRAPPINGS + 1):
            head = file.read(256)
            file.seek(0)
            if head.startswith(_GZIP):
                file = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))
            elif head.startswith(_XZ):
                file = stack.enter_context(lzma.LZMAFile(file))  # noqa: SIM115
            elif _BZIP2.match(head):
                file = stack.enter_context(bz2.BZ2File(file))
            elif unzip and head.startswith(ZIP_SIGNATURES):
                file = self._open_only_member(file, stack)
            else:
                self._refuse_failed_download(head)
                return file
        raise self.error(f"compressed more than {_MAX_WRAPPINGS} times over")

    def _open_only_member(self, file: Any, stack: ExitStack) -> Any:
        archive = stack.enter_context(zipfile.ZipFile(file))
        names = [name for name in checked_names(archive) if is_content(name)]
        if len(names) != 1:
            raise self.error(f"expected a zip of one file, but it holds {len(names)}; unpack it")
        return stack.enter_context(archive.open(names[0]))

    def _refuse_failed_download(self, head: bytes) -> None:
        if _WEB_PAGE.match(head.lower()):
            raise self.error("it looks like an HTML page, not data; download the file again")
        if head.startswith(b"version https://git-lfs"):
            raise self.error("it is a Git LFS pointer, not data; run `git lfs pull`")

    def head(self, count: int = 512, unzip: bool = True) -> bytes:
        with self.open(unzip) as stream:
            return stream.read(count)

    def size(self, limit: int) -> int:
        """The unpacked size, or some number above `limit`. Nothing is held in memory."""
        with self.open() as stream:
            if self.member is None and isinstance(stream._file, io.BufferedReader):
                return os.path.getsize(self.path)
            if self.span is not None and isinstance(stream._file, io.BufferedReader):
                return self.span[1]
            while stream.tell() <= limit and stream.read(min(PIECE_BYTES, limit + 1)):
                pass
            return stream.tell()

    def expect_size(self, expected: int, declaration: str) -> None:
        """Refuse a file that does not hold exactly what its header declares."""
        if self._gzip_trailer_says(expected):
            return
        actual = self.size(limit=expected)
        if actual < expected:
            raise self.error(
                f"truncated: the header declares {declaration}, so expected {expected} bytes, "
                f"found {actual}"
            )
        if actual > expected:
            raise self.error(
                f"the header declares {declaration}, so expected {expected} bytes, "
                f"but the data goes on to at least {actual}"
            )

    def _gzip_trailer_says(self, size: int) -> bool:
        """Spares unpacking a sound file twice. A trailer that lies is caught during the pass."""
        stored = os.path.getsize(self.path)
        best_deflate_ratio = 1032
        if self.member is not None or size > stored * best_deflate_ratio or size >= 1 << 32:
            return False
        with open(self.path, "rb") as file:
            is_gzip = file.read(len(_GZIP)) == _GZIP
            file.seek(max(stored - 4, 0))
            return is_gzip and int.from_bytes(file.read(4), "little") == size


def checked_names(archive: zipfile.ZipFile) -> list[str]:
    """The names in a zip's directory. That has no checksum, so it is compared with the members."""
    entries = archive.infolist()
    if len({entry.header_offset for entry in entries}) < len(entries):
        raise zipfile.BadZipFile("two entries of the directory lead to the same member")
    for entry in entries:
        archive.open(entry).close()  # Raises if the member's own header gives another name.
        if b"PK\x01\x02" in entry.extra + entry.comment:
            raise zipfile.BadZipFile(f"the directory's entry for {entry.filename} hides the next")
    return archive.namelist()


def is_content(name: str) -> bool:
    """False for folders, and for the hidden files that systems leave beside the data."""
    base = os.path.basename(name)
    is_litter = base.lower() in ("thumbs.db", "desktop.ini") or "__MACOSX" in name
    return bool(base) and not base.startswith(".") and not is_litter
