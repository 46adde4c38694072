"""From the pages of a file to results, sheet by sheet: find each page's fields, read them, and apply the rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from types import ModuleType

from edge_mnn.extras import optional_module
from edge_mnn.forms.form import Field, Form, Table, cell_of
from edge_mnn.forms.rules import broken_sum
from edge_mnn.imaging.page import Page
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.regions import place_doubts
from edge_mnn.ocr.status import judge, with_point
from edge_mnn.ocr.targets import Placing, Target
from edge_mnn.ocr.transcript import MIN_CONFIDENCE, Transcript
from edge_mnn.records import Character, EdgeMnnError, FormError, PictureError, Place, Reading, Status

BATCH = 256  # fields that are cut out and read at a time
UPRIGHT = 0.65  # a grid with such a share of its writing legible is the right way up
TRIAL = 16  # filled fields by which to tell which way up a grid is


@dataclass(frozen=True)
class Result:
    """A reading, with what it takes to draw it."""

    reading: Reading
    page: Page
    field: Field  # as the form has it
    transcript: Transcript  # with its boxes on the page
    shown: tuple[Page, Field] | None = None  # what the engine was given, if anything


def prepare(form: Form) -> None:
    """Load what a form needs, before any file is taken. Raises FormError."""
    if form.reference:
        _locator(form).template_of(form)
    elif form.tables:
        _locator(form)


def targets_again(page: Page, form: Form, field: Field, turn: int) -> Iterable[Target]:
    """The cut-outs among which a field that was read in that turn would be; none if it was not cut out."""
    placings = []
    if form.reference:
        locator = _locator(form)
        placings = locator.by_template(page, locator.template_of(form), after_a_scan=False)
    elif cell := cell_of(field.name):
        for table in (table for table in form.tables if table.name == cell[0]):
            placings = _locator(form).by_ruling(page, table)
    return next((placing.targets() for placing in placings if placing.turn == turn), ())


def field_pages(form: Form) -> set[int]:
    """The pages of a sheet that have something to read."""
    return {field.page for field in (*form.fields, *form.tables)}


@dataclass
class SheetReader:
    """Reads the pages of one file."""

    source: str
    engine: Engine
    form: Form

    def read(self, pages: Iterable[Page]) -> Iterator[list[Result]]:
        """Results for each page in turn. A sheet with a sum is held back until its last page, which gives them all."""
        has_sums = any(field.sum_of for field in self.form.fields)
        wanted = field_pages(self.form)
        held: list[Result] = []
        current, seen = 0, set[int]()
        try:
            for sheet, number, results in self._by_template(pages) if self.form.reference else self._by_order(pages):
                if sheet != current:
                    if held:
                        yield self._with_sums(held)
                    held, current, seen = [], sheet, set()
                held += results
                seen.add(number)
                if has_sums and not seen >= wanted:
                    yield []
                else:
                    yield self._with_sums(held)
                    held = []
        except PictureError:
            yield self._with_sums(held)
            raise
        if held:
            yield self._with_sums(held)

    def _by_template(self, pages: Iterable[Page]) -> Iterator[tuple[int, int, list[Result]]]:
        """For each page: its sheet, its page of the template or 0, and its results."""
        locator = _locator(self.form)
        templates = locator.template_of(self.form)
        sheet, seen, first, after_a_scan = 0, set[int](), None, False
        for page in pages:
            if not (placings := locator.by_template(page, templates, after_a_scan)):
                first = first or page
                yield sheet, 0, []
                continue
            number, after_a_scan = placings[0].template_page, placings[0].is_scan and not placings[0].doubt
            if not sheet or number in seen:
                sheet, seen = sheet + 1, set()
            seen.add(number)
            yield sheet, number, self._results(page, sheet, placings)
        if first and not sheet:
            yield 1, min(field_pages(self.form)), self._not_found(first, "no page of the file matches the template")

    def _by_order(self, pages: Iterable[Page]) -> Iterator[tuple[int, int, list[Result]]]:
        """The same, where only their order tells the pages apart."""
        form = self.form
        length = max(form.every, *field_pages(form))
        for page in pages:
            sheet, number = (page.number - 1) // length + 1, (page.number - 1) % length + 1
            doubt = None
            if length > form.every:
                doubt = "nothing tells the pages of a sheet apart: give the form a template, or `every`"
            elif page.pages_in_file % length:
                doubt = f"a page is missing or extra: the file has {page.pages_in_file}, and a sheet {length}"
            if page.number == page.pages_in_file < min(field_pages(form)):
                yield 1, number, self._not_found(page, f"the file has no page {min(field_pages(form))}")
                continue
            fields, tables = [field for field in form.fields if field.page == number], []
            for table in (table for table in form.tables if table.page == number):
                if placings := _locator(form).by_ruling(page, table):
                    tables += self._results(
                        page, sheet, [replace(each, doubt=doubt or each.doubt) for each in placings]
                    )
                else:
                    fields += self._unruled(table)
            yield sheet, number, self._in_regions(page, sheet, fields, doubt) + tables

    def _not_found(self, page: Page, doubt: str) -> list[Result]:
        """The fields of the form's first page as unsure, so that a file that has none of them is noticed."""
        number = min(field_pages(self.form))
        fields = [field for field in self.form.all_fields if field.page == number] or [Field(self.form.first_name)]
        nothing = Transcript(confidence=0, doubt=doubt)
        return [self._result(page, 1, 0, Target(field, field.region), nothing) for field in fields]

    def _unruled(self, table: Table) -> list[Field]:
        if not table.rows:
            raise PictureError("no ruled grid is found in it: show the whole grid, flat and in focus")
        return table.cells()

    def _in_regions(self, page: Page, sheet: int, fields: list[Field], doubt: str | None) -> list[Result]:
        if not fields:
            return []
        transcripts = self.engine.read_fields([(page, field) for field in fields])
        return [
            self._result(page, sheet, 0, Target(field, field.region, (page, field), doubt=doubt or shifted), transcript)
            for field, transcript, shifted in zip(
                fields, transcripts, place_doubts(self.engine, page, fields, transcripts), strict=True
            )
        ]

    def _results(self, page: Page, sheet: int, placings: Sequence[Placing]) -> list[Result]:
        placing = placings[0]
        read = self._read(placing.targets())
        if len(placings) > 1 and (legible := _legible(read)) < UPRIGHT:
            placing = self._upright(placings, legible)
            read = read if placing.targets is placings[0].targets else self._read(placing.targets())
        return [
            self._result(page, sheet, placing.turn, replace(target, doubt=placing.doubt or target.doubt), transcript)
            for target, transcript in read
        ]

    def _upright(self, placings: Sequence[Placing], first: float) -> Placing:
        """A grid looks the same upside down, so its writing has to tell. `first` is how legible it is as it came."""
        trials = (islice((target for target in each.targets() if target.shown), TRIAL) for each in placings[1:])
        scores = [first + 0.1, *(_legible(self._read(trial)) for trial in trials)]
        best = placings[scores.index(max(scores))]
        if max(scores) - sorted(scores)[-2] < 0.1:
            return replace(best, doubt=best.doubt or "it is not clear which way up the page is")
        return best

    def _read(self, targets: Iterable[Target]) -> list[tuple[Target, Transcript]]:
        read, waiting = [], (target.with_crosses_checked(self.engine) for target in targets)
        while batch := list(islice(waiting, BATCH)):
            transcripts = iter(self.engine.read_fields([target.shown for target in batch if target.shown]))
            read += [(target, next(transcripts) if target.shown else Transcript()) for target in batch]
        return read

    def _result(self, page: Page, sheet: int, turn: int, target: Target, transcript: Transcript) -> Result:
        field, form = target.field, self.form
        transcript = with_point(target.settled(transcript), field.point)
        status, reason = judge(transcript, field)
        left, top, right, bottom = target.region if target.region is field.region else _short(target.region)
        reading = Reading(
            *(self.source, page.number, form.name, field.name, transcript.text, status),
            confidence=_rounded_down(transcript.confidence),
            characters=tuple(map(_rounded, transcript.characters)) if transcript.text else (),
            reason=reason,
            model=self.engine.name,
            sheet=sheet,
            place=Place((left, top, right, bottom), form.rotate, turn),
        )
        return Result(reading, page, field, transcript, target.shown)

    def _with_sums(self, sheet: list[Result]) -> list[Result]:
        texts = {result.field.name: result.reading.text for result in sheet}

        def checked(result: Result) -> Result:
            if not result.field.sum_of or result.reading.status != Status.OK:
                return result
            parts = [(part, texts.get(part.name)) for part in self.form.parts_of(result.field)]
            reason = broken_sum(result.reading.text, parts)
            return (
                replace(result, reading=replace(result.reading, status=Status.UNSURE, reason=reason))
                if reason
                else result
            )

        return [checked(result) for result in sheet]


def _locator(form: Form) -> ModuleType:
    try:
        optional_module("cv2", "sheets", "a form's template or sample" if form.reference else "reading a table")
    except EdgeMnnError as error:
        raise FormError(str(error)) from error
    from edge_mnn.ocr.sheet import locate

    return locate


def _legible(read: list[tuple[Target, Transcript]]) -> float:
    """The share of the fields with writing in them that are read with confidence."""
    sure = [
        bool(said.text) and said.confidence >= MIN_CONFIDENCE and not said.doubt
        for target, said in read
        if target.shown
    ]
    return sum(sure) / len(sure) if sure else 1.0


def _short(box: Sequence[float]) -> list[float]:
    return [round(float(edge), 4) for edge in box]


def _rounded(character: Character) -> Character:
    left, top, right, bottom = _short(character.box)
    return replace(character, confidence=_rounded_down(character.confidence), box=(left, top, right, bottom))


def _rounded_down(confidence: float) -> float:
    """Down, so that a confidence just under a bar is not shown as reaching it."""
    return int(confidence * 100_000) / 100_000
