"""The queue of readings that need a person, their answers, and learning from those."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_mnn.records import Status
from edge_mnn.store.correct import WHATEVER, AlreadyAnsweredError, BrokenRuleError, correct, discard
from edge_mnn.store.entries import Entry
from edge_mnn.store.history import Filter
from edge_mnn.web.context import as_id, find_reading, history, site
from edge_mnn.web.sheets import sheet_of

AHEAD = 20  # the readings that answers can be typed for before they are shown
UNANSWERED = "unanswered"  # as `seen`; no correction has letters

routes = Blueprint("review", __name__)


@routes.get("/review")
def queue() -> str:
    """The reading `id`, or else the oldest to review above the id `after`. `done` was answered just now."""
    form = request.args.get("form") or None
    chosen, done = (request.args.get(name, type=as_id) for name in ("id", "done"))
    wanted, after = Filter(to_review=True, form=form), request.args.get("after", 0, type=as_id)
    waiting = list(history().readings(wanted, after, limit=AHEAD + 1))
    entry = find_reading(chosen) if chosen else next(iter(waiting), None)
    answered, corrected, run = done and find_reading(done), history().count_corrected(), site().learn.run
    return render_template(
        "review.html",
        entry=entry,
        sheet=entry and sheet_of(entry),
        following=[other for other in waiting if entry and other.id != entry.id],
        done=answered,
        done_sheet=answered and sheet_of(answered),
        left=history().count_to_review(form),
        form=form,
        forms=history().forms(),
        corrected=corrected,
        learning=None if run and run.fault and run.subject != corrected else run,  # new answers may be what it lacked
    )


@routes.post("/readings/<int:id>/correction")
def save(id: int) -> ResponseReturnValue:
    """An answer that cannot simply be stored gets a question, whose form sends it again with the person's consent."""
    entry, text, force = find_reading(id), request.form["text"], "force" in request.form
    seen = request.form.get("seen", WHATEVER)
    if entry.status == Status.FAILED and not text.strip() and not force:
        return _question("failed", entry)
    try:
        correct(site().home, entry.id, text, force, None if seen == UNANSWERED else seen)
    except AlreadyAnsweredError as error:
        return _question("answered", error.entry)
    except BrokenRuleError as error:
        return _question("rule", entry, str(error))
    return _onward(entry)


@routes.post("/readings/<int:id>/discard")
def discard_sheet(id: int) -> ResponseReturnValue:
    entry = find_reading(id)
    discard(site().home, [entry.id], undo="undo" in request.form)
    return _onward(entry)


@routes.post("/learn")
def learn() -> ResponseReturnValue:
    site().renderer.rest()  # on a Pi Zero, learning needs the memory
    site().learn.start(history().count_corrected())
    return redirect(url_for(".queue"), 303)


def _question(kind: str, entry: Entry, rule: str = "") -> ResponseReturnValue:
    return render_template("question.html", kind=kind, entry=entry, rule=rule), 409


def _onward(entry: Entry) -> ResponseReturnValue:
    """The queue's script knows for itself what to show next."""
    return ("", 204) if "queue" in request.form else redirect(url_for("readings.one", id=entry.id), 303)
