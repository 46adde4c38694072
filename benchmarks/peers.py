"""What a user would run instead of edge_mnn. This file runs in the peers' own venv.

Each peer is a function that loads its model and returns a reader: from a picture's path to its text.
"""

import os
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported

Reader = Callable[[Any], str]

# In PP-OCR's favour, a letter counts as the digit that it looks like.
LOOK_ALIKES = {"0": "OoD", "1": "Il|/", "2": "Zz", "5": "Ss", "6": "b", "8": "B", "9": "gq"}
AS_DIGITS = {ord(letter): digit for digit, letters in LOOK_ALIKES.items() for letter in letters}


def ppocr(data: Path, detect: bool = False) -> Reader:
    """PP-OCR's reader on the whole picture; with `detect`, only if its detection finds no text."""
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    engine = RapidOCR(params={"Global.log_level": "critical"} | threads)

    def read(picture: Any) -> str:
        for detection in (True, False) if detect else (False,):
            if lines := getattr(engine(picture, use_det=detection, use_cls=False, use_rec=True), "txts", None):
                return "".join(lines).translate(AS_DIGITS)
        return ""

    return read


def ppocr_detect(data: Path) -> Reader:
    return ppocr(data, detect=True)


def ppocr_exam(data: Path) -> Reader:
    """Renders each page of a PDF at 200 dpi, and gives PP-OCR's reader the crop that the form beside it names."""
    import pypdfium2

    read = ppocr(data)

    def read_pages(path: str) -> str:
        region = tomllib.loads(Path(path).with_suffix(".toml").read_text())["fields"]["student"]["region"]
        return "\n".join(
            read(_crop(page.render(scale=200 / 72).to_numpy(), region)) for page in pypdfium2.PdfDocument(path)
        )

    return read_pages


def ppocr_fields(data: Path) -> Reader:
    """The same for each field of a pile's form, on the pages that its truth.tsv names, with no aligning."""
    import pypdfium2

    read = ppocr(data)

    def read_pages(path: str) -> str:
        pile = Path(path).parents[1]
        fields, truth = tomllib.loads((pile / "form.toml").read_text())["fields"], (pile / "truth.tsv").read_text()
        texts = []
        for number, page in enumerate(pypdfium2.PdfDocument(path), 1):
            pixels = page.render(scale=200 / 72).to_numpy()
            if f"#{number}\t" in truth:
                texts += [read(_crop(pixels, field["region"])) for field in fields.values()]
        return "\n".join(texts)

    return read_pages


def _crop(pixels: Any, region: list[float]) -> Any:
    left, top, right, bottom = (round(edge * side) for edge, side in zip(region, pixels.shape[1::-1] * 2, strict=True))
    return pixels[top:bottom, left:right].copy()


def opencv(data: Path) -> Reader:
    """The tutorials' recipe: Otsu's threshold, contours, each fitted into 20x20, and the ONNX zoo's MNIST network."""
    import cv2
    import numpy as np
    import onnxruntime

    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(next(data.glob("weights/**/mnist-8.onnx")), options)
    input_name = session.get_inputs()[0].name

    def classify(ink: Any) -> str:
        fitted = np.maximum(1, np.rint(np.array(ink.shape) * 20 / max(ink.shape))).astype(int)
        small = cv2.resize(ink, fitted[::-1].tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
        square = np.pad(small, [((28 - side) // 2, (29 - side) // 2) for side in fitted])
        (scores,) = session.run(None, {input_name: square.reshape(1, 1, 28, 28) / max(1, square.max())})
        return str(scores.argmax())

    def read(path: str) -> str:
        grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        smooth = cv2.GaussianBlur(grey, (5, 5), 0) if min(grey.shape) > 40 else grey
        light = cv2.threshold(smooth, 0, 255, cv2.THRESH_OTSU)[1]
        ink = light if light.mean() < 128 else 255 - light
        boxes = [
            cv2.boundingRect(line) for line in cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        ]
        least = max((box[3] for box in boxes), default=0) / 2
        return "".join(classify(ink[y : y + h, x : x + w]) for x, y, w, h in sorted(boxes) if h > least)

    return read


def tesseract(data: Path) -> Reader:
    """Tesseract, told to expect one line of digits."""
    options = ["stdout", "--psm", "7", "-c", "tessedit_char_whitelist=0123456789"]
    return lambda path: subprocess.run(["tesseract", path, *options], capture_output=True, text=True).stdout


def book(data: Path) -> Reader:
    """The book's way: shrink the whole picture to 28x28, invert it, and query 784-200-10."""
    import numpy as np
    from PIL import Image
    from scipy.special import expit

    folder = next(data.glob("weights/book/xytywh*"))
    wih, who = np.load(folder / "wih.npy"), np.load(folder / "who.npy")

    def read(path: str) -> str:
        pixels = np.asarray(Image.open(path).convert("L").resize((28, 28), Image.Resampling.BILINEAR))
        return str(np.argmax(expit(who @ expit(wih @ (1 - 0.99 * pixels.ravel() / 255)))))

    return read
