"""Draw exam.toml, blank.pdf and pile.pdf into a folder, and print the readings that they should give."""

import sys
from pathlib import Path

from tests.support.sheets import fed, filled, in_cells, paper, pile, region, ruled

XS, YS = (120, 150), (110, 124, 138)
SHEETS = [("2047", "12", "7"), ("3586", "4", "20")]
FIELDS = ("student", "marks.1.1", "marks.2.1")
FORM = f"""template = "blank.pdf"

[fields.student]
region = {list(region(120, 32, 190, 48))}
length = 4
min_confidence = 0

[tables.marks]
region = {list(region(XS[0], YS[0], XS[-1], YS[-1]))}
rows = 2
columns = 1
max = 20
min_confidence = 0
"""


def main(folder):
    blank = ruled(ruled(paper("Algebra, first paper"), (120, 190), (32, 48)), XS, YS)
    pile(folder / "blank.pdf", blank)
    (folder / "exam.toml").write_text(FORM)
    pages = [filled(blank, (student, 155, 40), *in_cells(zip(marks), XS, YS)) for student, *marks in SHEETS]
    pile(folder / "pile.pdf", fed(pages[0]), fed(pages[1], degrees=180))
    for sheet, texts in enumerate(SHEETS, 1):
        for field, text in zip(FIELDS, texts, strict=True):
            print(sheet, field, text, "ok")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
