"""Keep a copy of the history while an upgrade changes its format, so that the old version can be put back.

Usage: old_history.py save|restore|forget HOME
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from edge_mnn.store.paths import Home
from edge_mnn.store.schema import FORMAT

LAST_ID = "SELECT max(id) FROM events"


def main(action: str, home: Home) -> None:
    saved = home.root / "history-before-upgrade.sqlite"
    if action == "save":
        with closing(sqlite3.connect(home.history)) as history:
            if 0 < history.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
                with closing(sqlite3.connect(saved)) as copy:
                    history.backup(copy)
                return
    elif action == "restore" and saved.exists():
        with closing(sqlite3.connect(home.history)) as history, closing(sqlite3.connect(saved)) as copy:
            if history.execute(LAST_ID).fetchone() != copy.execute(LAST_ID).fetchone():
                sys.exit(f"The new version has added readings, so only it can use the history. The old one is {saved}.")
            copy.backup(history)
    saved.unlink(missing_ok=True)


if __name__ == "__main__":
    main(sys.argv[1], Home(Path(sys.argv[2])))
