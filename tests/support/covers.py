"""The cover of a quiz, blank or filled in with the package's own drawn writing."""

from PIL import Image, ImageChops, ImageDraw, ImageFont

from tests.support.browsing import written

SIZE = 1240, 900
STUDENT = (0.56, 0.12, 0.92, 0.24)
MARKS = [(0.72, top, 0.92, top + 0.12) for top in (0.38, 0.5, 0.62)]
TOTAL = (0.72, 0.74, 0.92, 0.86)
QUESTIONS = ["Simplify each fraction", "Solve for the unknown", "Sketch the graph, with its axes", "Total"]


def cover(*texts):
    """The texts are the student's number, three marks and the total."""
    page = Image.new("L", SIZE, 255)
    pen = ImageDraw.Draw(page)
    _print(page, "Algebra quiz", (0.08, 0.07), 64)
    _print(page, "Answer every question in ink.", (0.08, 0.17), 30)
    _print(page, "Do not write in the table below.", (0.08, 0.22), 30)
    _print(page, "Student number", (0.56, 0.07), 28)
    for question, (left, top, _, bottom) in zip(QUESTIONS, [*MARKS, TOTAL], strict=True):
        pen.rectangle(_pixels((0.08, top, left, bottom)), outline=0, width=2)
        _print(page, question, (0.1, top + 0.035), 34)
    regions = [_pixels(region) for region in (STUDENT, *MARKS, TOTAL)]
    for region in regions:
        pen.rectangle(region, outline=0, width=2)
    for seed, (text, (left, top, right, bottom)) in enumerate(zip(texts, regions, strict=False), 1):
        ink, layer = written(text, seed), Image.new("L", SIZE, 255)
        ink = ink.crop(ImageChops.invert(ink).point(lambda dark: dark > 40).getbbox())
        ink = ink.resize((ink.width * 58 // ink.height, 58), Image.Resampling.LANCZOS)
        layer.paste(ink, ((left + right - ink.width) // 2, (top + bottom - ink.height) // 2))
        page = ImageChops.darker(page, layer)
    return page


def _pixels(region):
    return [round(edge * side) for edge, side in zip(region, SIZE * 2, strict=False)]


def _print(page, text, corner, height):
    """In Pillow's own font, which before 10.1 has only one small size."""
    try:
        ImageDraw.Draw(page).text(_pixels(corner), text, 0, ImageFont.load_default(height))
    except TypeError:
        line = Image.new("L", (6 * len(text), 11), 255)
        ImageDraw.Draw(line).text((0, 0), text, 0)
        page.paste(line.resize((line.width * height // 14, height), Image.Resampling.BICUBIC), _pixels(corner))
