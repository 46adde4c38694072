"""The queue of readings that need a person, and corrections."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_mnn.store.correct import correct
from edge_mnn.store.history import Filter
from edge_mnn.web.context import as_id, find_reading, history, site

routes = Blueprint("review", __name__)


@routes.get("/review")
def queue() -> str:
    """The oldest reading to review above the id `after`; or the reading `id`, to change an answer."""
    form = request.args.get("form") or None
    again, done = (request.args.get(name, type=as_id) for name in ("id", "done"))
    after = again or request.args.get("after", 0, type=as_id)
    wanted = Filter(to_review=True, form=form)
    entries = [*([find_reading(again)] if again else []), *history().readings(wanted, after, limit=2)]
    return render_template(
        "review.html",
        entry=entries[0] if entries else None,
        following=entries[1] if len(entries) > 1 else None,
        done=find_reading(done) if done else None,
        skipped=not entries and bool(history().newest(wanted, 1)),
        form=form,
        forms=history().forms(),
        learner=site().learner,
        corrected=history().count_corrected(),
    )


@routes.post("/readings/<int:id>/correction")
def save(id: int) -> ResponseReturnValue:
    entry = find_reading(id)
    correct(site().home, entry.id, "" if "none" in request.form else request.form["text"])
    if "queue" in request.form:
        return redirect(url_for(".queue", after=entry.id, done=entry.id, form=request.form["queue"] or None), 303)
    return redirect(url_for("readings.one", id=entry.id), 303)


@routes.post("/learn")
def learn() -> ResponseReturnValue:
    site().renderer.rest()  # on a Pi Zero, learning needs the memory
    site().learner.start()
    return redirect(url_for(".queue"), 303)
