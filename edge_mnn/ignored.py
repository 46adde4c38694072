"""Names that systems, sync tools and unfinished copies leave among people's pictures."""

import re

_IGNORED = re.compile(
    r"""
      [.~].*                     # hidden: macOS's ._x and .DS_Store, Syncthing, rsync; Office's and Syncthing's ~x
    | .*~ | .*\.~[^.]*           # editors' backups, and scanners' x.jp~ and x.~jp
    | .*\.(part|partial|filepart|tmp|temp|crdownload|download|opdownload|!sync|!qb|swp|lock|\$\$\$)
    | e?h?thumbs\.db(:encryptable)? | desktop\.ini | .*:zone\.identifier | icon\r
    | __macosx | @eadir | @recycle | \#recycle | \#snapshot | \$recycle\.bin | lost\+found
    | system\ volume\ information | network\ trash\ folder | temporary\ items
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def is_ignored(name: str) -> bool:
    """Whether a file or folder of this name is to be left alone without a word."""
    return _IGNORED.fullmatch(name) is not None
