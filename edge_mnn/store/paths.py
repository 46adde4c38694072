"""Where the home is, and what it holds."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

INSTALLED_HOME = Path("/var/lib/edge-mnn")


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def config(self) -> Path:
        return self.root / "config.toml"

    @property
    def forms(self) -> Path:
        return self.root / "forms"

    @property
    def inbox(self) -> Path:
        """The default inbox. `Settings.inbox_folder` gives the one in force."""
        return self.root / "inbox"

    @property
    def archive(self) -> Path:
        return self.root / "archive"

    @property
    def versions(self) -> Path:
        """Short-lived copies of files that are still in the inbox."""
        return self.root / "versions"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def history(self) -> Path:
        return self.root / "history.sqlite"

    @property
    def history_side_files(self) -> tuple[Path, Path]:
        """SQLite's write-ahead log, and its index."""
        return Path(f"{self.history}-wal"), Path(f"{self.history}-shm")

    @property
    def socket(self) -> Path:
        return self.root / "service.sock"

    def create(self) -> None:
        """Make the home if it is missing. Users outside its group get no access."""
        self.root.mkdir(mode=0o770, parents=True, exist_ok=True)


def find_home(explicit: str | Path | None = None) -> Home:
    """The given folder, else $EDGE_MNN_HOME, else the installed service's, else the user's data folder."""
    chosen = explicit or os.environ.get("EDGE_MNN_HOME")
    if chosen:
        return Home(Path(chosen).expanduser().resolve())
    if os.access(INSTALLED_HOME, os.R_OK | os.X_OK):
        return Home(INSTALLED_HOME)
    return Home(_data_folder() / "edge-mnn")


def shut_out_note(home: Home) -> str | None:
    """Tell a user who got a home of their own that the installed service's is closed to them."""
    own = home.root == _data_folder() / "edge-mnn"
    if own and os.path.lexists(INSTALLED_HOME) and not os.access(INSTALLED_HOME, os.R_OK | os.X_OK):
        return f"you may not use the installed service's {INSTALLED_HOME}: run `sudo scripts/install --user $USER`"
    return None


def path_as_text(path: str | Path) -> str:
    r"""A file name as text that can be stored and shown: bytes that are not UTF-8 become `\xff`."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _data_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home())
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
