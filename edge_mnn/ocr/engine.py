"""The engine: from the fields of a page to their transcripts, with one batch for each network at each stage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from os import PathLike
from typing import Self

from edge_mnn.forms.form import Field
from edge_mnn.imaging.page import Page
from edge_mnn.nn.layers import Chain, keep_freed_memory
from edge_mnn.nn.load import load_model, load_reader
from edge_mnn.nn.network import Floats, Network
from edge_mnn.nn.parts import PARTS
from edge_mnn.nn.recogniser import TURNED, UPRIGHT
from edge_mnn.ocr.decoding import decode
from edge_mnn.ocr.displays import DisplayReader
from edge_mnn.ocr.layout import ReadLine, transcribe
from edge_mnn.ocr.lines import Line, find_lines
from edge_mnn.ocr.recognition import Findings, recognise, vote
from edge_mnn.ocr.segmentation import segment
from edge_mnn.ocr.strips import Strip, cut_strip
from edge_mnn.ocr.symbols import Symbol, find_symbols, name_digits
from edge_mnn.ocr.transcript import MIN_CONFIDENCE, Transcript
from edge_mnn.ocr.views import LEGIBLE, Crop, View

MOST_FIELDS = 256  # in one batch, which bounds the memory
MOST_LINES, MOST_LENGTH = 80, 2500  # in one field; the length is that of all lines, in their heights
SETTLED = 0.95  # a line that is this sure needs no vote
CLEARLY_BETTER, POOR = 0.05, 0.3
TOO_MUCH = Transcript("", 0.0, "there is too much writing to find the number: give its region")

Attempt = tuple[Crop, Transcript]


class Engine:
    """Holds every network that reads. Each stage takes and returns plain data, and `read_fields` chains them."""

    def __init__(self, model: Network, shipped: Mapping[str, Chain] | None = None) -> None:
        """Parts that the model lacks are taken from `shipped`, which by default are the shipped model's."""
        keep_freed_memory(4)
        if shipped is None:
            shipped = {} if model.parts.keys() == PARTS.keys() else load_model().parts
        self.model, self.name, self.parts = model, model.name, {**shipped, **model.parts}

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> Self:
        """From a model file; with no path, from the shipped model."""
        return cls(load_reader(path))

    def with_model(self, model: Network) -> Self:
        """An engine for another model, with this one's parts where that has none."""
        return type(self)(model, self.parts)

    def read_fields(self, fields: Sequence[tuple[Page, Field]]) -> list[Transcript]:
        """What is written in each field's region of its page. Give all the fields of a sheet at once."""
        batches = (fields[start : start + MOST_FIELDS] for start in range(0, len(fields), MOST_FIELDS))
        return [transcript for batch in batches for transcript in self._read_batch(batch)]

    def segment(self, crops: Sequence[Crop]) -> list[View]:
        """The ink and the lines of each crop, as it is."""
        segmentations = segment([crop.grey for crop in crops], self.parts["segmenter"])
        return [View(crop, each, find_lines(each)) for crop, each in zip(crops, segmentations, strict=True)]

    def find_writing(self, crops: Sequence[Crop]) -> list[View]:
        """The same, but from closer where the writing is too small to read."""
        views = self.segment(crops)
        for _ in range(2):
            closer = {index: crop for index, view in enumerate(views) if (crop := view.closer())}
            for index, view in zip(closer, self.segment(list(closer.values())), strict=True):
                views[index] = view
        return views

    def recognise(self, strips: Sequence[Strip]) -> list[Findings]:
        """What the recogniser finds along each strip."""
        return recognise([strip.pixels for strip in strips], self.parts["recogniser"])

    def classify(self, strips: Sequence[Strip], findings: Sequence[Findings]) -> list[list[Symbol]]:
        """The symbols of each strip, each digit with its 784 inputs and named by the model's `query`."""
        return name_digits([find_symbols(*pair) for pair in zip(strips, findings, strict=True)], self.model)

    def read_lines(self, lines: Sequence[tuple[Line, Strip, Field]]) -> list[ReadLine]:
        """Recognise, classify and decode. Lines that seem upside down are turned, and doubtful ones get a vote."""
        strips, fields = [strip for _, strip, _ in lines], [field for _, _, field in lines]
        found = self.recognise(strips)
        turned = [index for index, each in enumerate(found) if each.kinds.argmax() == TURNED]
        for index, other in zip(turned, self.recognise([strips[i].upside_down() for i in turned]), strict=True):
            if other.kinds[UPRIGHT] > found[index].kinds[TURNED]:
                strips[index], found[index] = strips[index].upside_down(), replace(other, kinds=found[index].kinds)
        doubtful = [i for i, each in enumerate(found) if each.least_certainty(not fields[i].digits_only) < SETTLED]
        pixels, first = [strips[index].pixels for index in doubtful], [found[index] for index in doubtful]
        for index, voted in zip(doubtful, vote(pixels, first, self.parts["recogniser"]), strict=True):
            found[index] = replace(voted, kinds=found[index].kinds) if index in turned else voted
        found = [
            each.without_marks_on_bare_paper(strip.pixels) if strip.is_sharp else each
            for each, strip in zip(found, strips, strict=True)
        ]
        words = map(decode, self.classify(strips, found), found, fields)
        return list(map(ReadLine, [line for line, _, _ in lines], strips, found, words))

    def transcribe(self, views: Sequence[View], fields: Sequence[Field]) -> list[Transcript]:
        """The rest of the way, from views to what is written in each field."""
        wanted = [view.lines if _is_bearable(view.lines) else [] for view in views]
        lines = [
            (line, cut_strip(view.segmentation, line, view.crop.scale), field)
            for view, field, some in zip(views, fields, wanted, strict=True)
            for line in some
        ]
        read = iter(self.read_lines(lines))
        return [
            transcribe(view, list(islice(read, len(some))), field.region) if some is view.lines else TOO_MUCH
            for view, field, some in zip(views, fields, wanted, strict=True)
        ]

    def digit_inputs(self, page: Page) -> Floats | None:
        """The (784,) inputs of the one character on a page, as it is read; or None if there is no writing."""
        return self.read_fields([(page, Field())])[0].one_character

    def _read_batch(self, batch: Sequence[tuple[Page, Field]]) -> list[Transcript]:
        displays, writing = ([each for each in batch if each[1].display == wanted] for wanted in (True, False))
        reader = DisplayReader(self.parts["locator"], self.parts["display"], self.model)
        shown = iter(reader.read(displays) if displays else [])
        written = iter(reader.recheck_empty(writing, self.read_writing(writing)) if writing else [])
        return [next(shown if field.display else written) for _, field in batch]

    def read_writing(self, batch: Sequence[tuple[Page, Field]]) -> list[Transcript]:
        """Fields that hold handwriting or print. One that is not settled is tried again, if there is another way."""
        fields = [field for _, field in batch]
        tones = [Crop.around(page, field.region).tones() for page, field in batch]
        crops = [first for first, *_ in tones]
        best = list(zip(crops, self.transcribe(self.find_writing(crops), fields), strict=True))
        best = self._try_again(best, [others[0] if others else None for _, *others in tones], fields)
        best = self._try_again(best, [_finer(*each) for each in best], fields)
        found = [transcript for _, transcript in best]
        specks = {i: crops[i].around_speck() for i, each in enumerate(found) if each.is_empty and not each.strips}
        for index, (crop, close) in self._attempts(specks, fields).items():
            if _is_more_than_dust(crop, close):  # but a hair looks like a 1 from so close
                found[index] = replace(close, doubt="the writing is very small in the picture: give its region")
        return found

    def _try_again(self, best: list[Attempt], others: Sequence[Crop | None], fields: Sequence[Field]) -> list[Attempt]:
        """Read each unsettled field from its other crop, and keep the better attempt."""
        again = self._attempts({i: crop for i, crop in enumerate(others) if not best[i][1].is_settled}, fields)
        return [_better(first, again[index]) if index in again else first for index, first in enumerate(best)]

    def _attempts(self, crops: Mapping[int, Crop | None], fields: Sequence[Field]) -> dict[int, Attempt]:
        """For the fields, by their index, that have a crop."""
        if not (chosen := {index: crop for index, crop in crops.items() if crop}):
            return {}
        found = self.transcribe(self.find_writing(list(chosen.values())), [fields[index] for index in chosen])
        return dict(zip(chosen, zip(chosen.values(), found, strict=True), strict=True))


def _finer(crop: Crop, transcript: Transcript) -> Crop | None:
    """A crop that was hardly reduced has little more to show, which is worth the time only for a poor reading."""
    is_poor = transcript.strength < POOR and not transcript.is_empty
    return crop.finer() if is_poor or crop.is_coarse else None


def _is_more_than_dust(crop: Crop, close: Transcript) -> bool:
    is_tall = any((each.box[3] - each.box[1]) * crop.page.size[1] >= LEGIBLE for each in close.characters)
    return (is_tall and close.strength > 0.5) or sum(each.confidence > MIN_CONFIDENCE for each in close.characters) > 3


def _better(first: Attempt, second: Attempt) -> Attempt:
    (_, old), (crop, new) = first, second
    # Dark ink is the rule, so only in that tone does any writing count for more than none.
    wins = new.strength > old.strength + CLEARLY_BETTER or (old.is_empty and not crop.light_ink)
    return (crop, new.against(old)) if wins else first


def _is_bearable(lines: list[Line]) -> bool:
    return len(lines) <= MOST_LINES and sum(line.length / line.height for line in lines) <= MOST_LENGTH
