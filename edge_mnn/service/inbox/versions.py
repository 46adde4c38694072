"""Copies of files that must stay under their names for a while, and so could be written over.

A PDF stays because more pages may follow, and a fresh picture because its writer may still set its times. The copy is
`versions/<claim>` in the home, with a note beside it. The file is later recorded under that same claim, so whichever of
the two is read first, the other is not read again.
"""

import json
import math
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from edge_mnn.disk import Stamp, inode_of, make_folder, stamp_of, sync_file, sync_folder
from edge_mnn.service.inbox.growth import has_only_grown, is_unfinished_document
from edge_mnn.service.inbox.probe import SourceError, chunks
from edge_mnn.store.entries import new_claim
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import InboxSettings

REVIEW_SECONDS = 0.2
REVIEW_SHARE = 0.01  # of the processor's time, at most
COPY_SHARE = 0.1  # the same, for copying a file again and again while it grows


@dataclass(eq=False)
class Version:
    copy: Path
    path: Path  # of the file in the inbox
    source: str
    stamp: Stamp
    inode: int = 0
    replaced: bool = False  # the file holds something else now, so the copy is to be read
    archived: Path | None = None  # set once it is recorded, while its file is yet to leave the inbox
    seen: Stamp | None = None  # what the last review found under its name
    since: float = 0.0  # and since when

    @property
    def claim(self) -> str:
        return self.copy.name

    @property
    def note(self) -> Path:
        return self.copy.with_suffix(".replaced" if self.replaced else ".held")


class Versions:
    def __init__(self, home: Home, is_taken: Callable[[str], bool], beat: Callable[[], None]) -> None:
        """`is_taken` tells whether a claim is being read or is recorded."""
        self._folder, self.is_taken, self._beat = home.versions, is_taken, beat
        self.all: dict[str, Version] = {}
        self.next_copy: dict[Path, float] = {}  # for the file that was copied last
        self._by_path: dict[Path, Version] = {}
        self._by_inode: dict[int, Version] = {}
        self._next_review = 0.0

    @property
    def due(self) -> float:
        return self._next_review if self.all else math.inf

    def load(self) -> None:
        """Take up what an earlier run left. A copy that a power cut has spoilt was not needed yet."""
        for note in sorted(self._folder.glob("*.*")):
            copy = note.with_suffix("")
            with suppress(OSError, ValueError, SourceError):
                path, source, inode, checksum = json.loads(note.read_bytes())
                if checksum == self._checksum(copy):
                    stamp = Stamp.of(copy.stat())._replace(changed=0)
                    self._add(Version(copy, Path(path), source, stamp, inode, replaced=note.suffix == ".replaced"))
        for file in self._folder.glob("*"):
            if file.stem not in self.all:
                with suppress(OSError):
                    file.unlink()

    def of(self, path: Path, source: str, stamp: Stamp) -> Version | None:
        """The last version that was copied of this file, under this name or an earlier one."""
        if not self.all:
            return None
        inode = path.lstat().st_ino
        for version in (self._by_path.get(path), self._by_inode.get(inode)):
            if version and not (version.copy.exists() and version.note.exists()):  # someone has tidied up
                self.drop(version)
        renamed = self._by_inode.get(inode)
        if renamed and renamed.path != path and self._has_moved(renamed, path, stamp):
            if overwritten := self._by_path.get(path):
                self._retire(overwritten)
            self._forget(renamed)
            renamed.note.unlink(missing_ok=True)
            renamed.path, renamed.source, renamed.replaced = path, source, False
            self._write_note(renamed, self._checksum(renamed.copy))
        return self._by_path.get(path)

    def update(self, path: Path, source: str, stamp: Stamp, settled: bool) -> Version | None:
        """The version that the file holds now. None if it is changing, or unfinished and not yet `settled`."""
        old, began = self.of(path, source, stamp), time.thread_time()
        if old and not settled and old.stamp == stamp:
            return old
        # Tools set a copy's time back, never on: a later time is a second drop of the same picture.
        again = old and old.archived and old.stamp.modified < stamp.modified <= stamp.changed
        if old and not again and self._is_same(old, path, stamp):
            return self._restamped(old, stamp)
        new = Version(self._folder / new_claim(), path, source, stamp, path.lstat().st_ino)
        try:
            checksum = self._copy(new)
            if checksum is None or (not settled and is_unfinished_document(new.copy)):
                return None
            if old and not again and self._is_same(old, new.copy, stamp):  # it was being copied over a moment ago
                return self._restamped(old, stamp)
            if old and not self.is_taken(old.claim) and has_only_grown(old.copy, new.copy):
                self.drop(old)
            elif old:
                self._retire(old)
            self._write_note(new, checksum)
        finally:
            if new.claim not in self.all:
                self.drop(new)
            self.next_copy = {path: time.monotonic() + (time.thread_time() - began) / COPY_SHARE}
        return new

    def review(self, settings: InboxSettings, is_open: Callable[[str], bool]) -> list[Version]:
        """The versions that are to be read from their copies. One whose file was taken out of the inbox is dropped."""
        now, began, ready = time.monotonic(), time.thread_time(), []
        for version in [version for version in self.all.values() if not is_open(version.claim)]:
            if version.replaced:
                if now - version.since >= REVIEW_SECONDS:  # by then we know if its file was only renamed
                    ready.append(version)
                continue
            found = stamp_of(version.path)
            if found != version.seen:
                version.seen, version.since = found, now
            elif found is None:
                if now - version.since > settings.quiet_seconds:  # some scanners delete the last scan before the next
                    self.drop(version)
            elif not found.same_content(version.stamp):
                if now - version.since > settings.quiet_seconds + settings.cut_off_seconds:
                    with suppress(OSError):
                        self._retire(version)  # what took its place has not become a picture
            elif settings.keep and self.is_taken(version.claim):
                self.drop(version)
        self._next_review = now + max(REVIEW_SECONDS, (time.thread_time() - began) / REVIEW_SHARE)
        return ready

    def drop(self, version: Version | None) -> None:
        if version:
            self._forget(version)
            with suppress(OSError):  # the next start clears it away
                version.note.unlink(missing_ok=True)
                version.copy.unlink(missing_ok=True)

    def _copy(self, version: Version) -> int | None:
        """Returns the checksum, or None if the file changed meanwhile."""
        make_folder(self._folder)
        checksum, stamp = 0, version.stamp
        with version.copy.open("xb") as file:
            for chunk in chunks(version.path, self._beat):
                file.write(chunk)
                checksum = zlib.crc32(chunk, checksum)
            whole = file.tell() == stamp.size
        os.utime(version.copy, ns=(stamp.modified, stamp.modified))
        return checksum if whole and stamp_of(version.path) == stamp else None

    def _retire(self, version: Version) -> None:
        """From now on the copy may be all that is left of it."""
        if not self.is_taken(version.claim):
            sync_file(version.copy)
            sync_file(version.note)
        version.note.rename(version.copy.with_suffix(".replaced"))
        sync_folder(self._folder)
        version.replaced, version.archived, version.since = True, None, time.monotonic()
        del self._by_path[version.path]

    def _write_note(self, version: Version, checksum: int) -> None:
        version.note.write_text(json.dumps([str(version.path), version.source, version.inode, checksum]))
        self._add(version)

    def _add(self, version: Version) -> None:
        self.all[version.claim] = self._by_inode[version.inode] = version
        version.seen, version.since = version.stamp, time.monotonic()
        if not version.replaced:
            self._by_path[version.path] = version

    def _forget(self, version: Version) -> None:
        self.all.pop(version.claim, None)
        if self._by_path.get(version.path) is version:
            del self._by_path[version.path]
        if self._by_inode.get(version.inode) is version:
            del self._by_inode[version.inode]

    def _checksum(self, path: Path) -> int:
        checksum = 0
        for chunk in chunks(path, self._beat):
            checksum = zlib.crc32(chunk, checksum)
        return checksum

    def _has_moved(self, version: Version, path: Path, stamp: Stamp) -> bool:
        """Whether a file with the version's inode is its file. Inodes are reused, and a writer may set times back."""
        if inode_of(version.path) == version.inode or stamp.modified > version.stamp.modified:
            return False
        return stamp.modified == version.stamp.modified or self._is_same(version, path, stamp)

    def _is_same(self, version: Version, file: Path, stamp: Stamp) -> bool:
        """Whether a file holds a version's very bytes."""
        pairs = zip_longest(chunks(version.copy, self._beat), chunks(file, self._beat))
        return version.stamp.size == stamp.size and all(ours == theirs for ours, theirs in pairs)

    def _restamped(self, version: Version, stamp: Stamp) -> Version:
        version.stamp = stamp
        self._add(version)
        return version
