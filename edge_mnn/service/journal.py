"""The service's log: one line for each event, with a priority when it goes to the journal."""

import logging
import os
import sys
import threading

from edge_mnn.store.entries import Entry
from edge_mnn.text import confidence_text, printable

PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3, logging.CRITICAL: 2}

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # outside the service, as in `capture`, the command prints its own faults


class LineFormatter(logging.Formatter):
    """Keeps a file's name from forging a line or steering a terminal."""

    def __init__(self, for_journal: bool) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._for_journal = for_journal

    def format(self, record: logging.LogRecord) -> str:
        lines = [record.getMessage()]
        if record.exc_info:
            lines += self.formatException(record.exc_info).splitlines()
        if self._for_journal:
            prefix = f"<{PRIORITIES.get(record.levelno, 6)}>"
        else:
            level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
            prefix = f"{self.formatTime(record, self.datefmt)} {level}"
        return "\n".join(prefix + printable(line) for line in lines)


def start_logging() -> None:
    """Send this package's messages to standard error."""
    stream = os.fstat(sys.stderr.fileno())
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"))
    logging.basicConfig(handlers=[handler], force=True)
    for name in ("edge_mnn", "__main__"):
        logging.getLogger(name).setLevel(logging.INFO)


def log_entry(entry: Entry) -> None:
    if entry.event in ("discard", "restore"):
        log.info("#%d %s", entry.corrects, "discarded" if entry.event == "discard" else "restored")
        return
    if entry.corrects:
        log.info('#%d corrected to "%s"', entry.corrects, entry.correction)
        return
    text = f' "{entry.text}" {confidence_text(entry.confidence)}' if entry.text else ""
    reason = f" ({entry.reason})" if entry.reason else ""
    level = logging.WARNING if entry.status == "failed" else logging.INFO
    again = ", read again" if entry.event == "reread" else ""
    log.log(level, "#%d %s%s: %s%s%s", entry.id, entry.label, again, entry.status, text, reason)


class Problems:
    """What is wrong just now. Each problem is logged when it begins and when it ends, not each time it is met."""

    def __init__(self) -> None:
        self._lines: dict[str, str] = {}
        self._lock = threading.Lock()

    def report(self, subject: str, problem: object) -> bool:
        """Note what is wrong with a subject, or with None that it is in order. Returns whether that is news."""
        with self._lock:
            if self._lines.get(subject) == (None if problem is None else str(problem)):
                return False
            if problem is None:
                del self._lines[subject]
                log.info("%s: in order again", subject)
            else:
                self._lines[subject] = str(problem)
                log.error("%s: %s", subject, problem)
            return True

    def present(self) -> dict[str, str]:
        with self._lock:
            return dict(self._lines)
