"""Which card lies under the camera, and what the bare table looks like.

Both are notes in the history. A card's note is committed with its rows, so no power cut can part them.
"""

import json
from dataclasses import dataclass

from edge_mnn.camera.likeness import Comparison, Writing
from edge_mnn.camera.motion import View, differ, has_changed
from edge_mnn.camera.scene import Scene, decode_view, encode_view
from edge_mnn.store.history import History

CARDS_NOTE, TABLE_NOTE = "camera_cards_1", "camera_table_1"  # the number is the format
MOST_CARDS = 3
GLIMPSE_FRAMES = 2


@dataclass(frozen=True)
class Card:
    scene: Scene
    arrival: int


class Cards:
    def __init__(self, history: History) -> None:
        self.history = history
        table = history.recall(TABLE_NOTE)
        self.table = decode_view(table) if table else None
        noted = json.loads(history.recall(CARDS_NOTE) or "[]")
        # The newest record is last. Older ones stay only behind `unsure` records, which may have been a hand.
        self.recorded = [Card(Scene.from_dict(card["sight"]), card["arrival"]) for card in noted]
        self.between: View | None = None  # a scene with no number, which was either the table or a cover
        self.table_view: View | None = None  # finer than `table`, so that even faint pencil shows against it
        self.glimpses = 0

    def is_new(self, scene: Scene) -> bool:
        """Whether a scene at rest is a card that has no record yet. Notes it if the card was taken away."""
        if self.find(scene):
            return False
        like_table = self._like_table(scene)
        if scene.boxes and (scene.sure or (not like_table and Writing(scene.view, scene.boxes).has_strokes())):
            return True
        if like_table or not self.recorded or not self._covers(scene, self.recorded[0].scene):
            self._forget()
            self._learn_table(scene.thumbnail)
            self.table_view = scene.view
        else:
            self.between = scene.thumbnail
        return False

    def is_bare_table(self, view: View) -> bool:
        """Whether nothing need be read. Searching a table's grain for digits is the slowest reading of all."""
        return self.table_view is not None and not differ(self.table_view, view)

    def is_familiar(self, scene: Scene) -> bool:
        """Whether this is the table or a recorded card, so that no second frame need be read."""
        return (self._like_table(scene) and not scene.boxes) or self.find(scene) is not None

    def find(self, scene: Scene) -> Card | None:
        """The recorded card that is still in view."""
        for card in reversed(self.recorded):
            if _in_place(card.scene, scene):
                return card
            if _moved(card.scene, scene):
                self._set([Card(scene, card.arrival)])  # from now on it is looked for in its new place
                return card
        return None

    def glimpse(self, thumbnail: View) -> None:
        """Look out for the bare table in a moving scene: a quick worker leaves it no time to rest."""
        if self.table is None or not self.recorded:
            return
        self.glimpses = 0 if has_changed(self.table, thumbnail) else self.glimpses + 1
        if self.glimpses == GLIMPSE_FRAMES and differ(self.table, self.recorded[-1].scene.thumbnail):
            self._forget()

    def add(self, scene: Scene, arrival: int) -> None:
        if not scene.boxes:
            return
        if self.table is None and self.between is not None:
            self._learn_table(self.between)  # another card came after it, so it was no cover
        earlier = [] if scene.sure else self.recorded[:1] + self.recorded[1:][2 - MOST_CARDS :]
        self._set([*earlier, Card(scene, arrival)])

    def _like_table(self, scene: Scene) -> bool:
        return self.table is not None and not differ(self.table, scene.thumbnail)

    def _covers(self, scene: Scene, card: Scene) -> bool:
        return card.view.shape == scene.view.shape and Comparison(card.view, scene.view, card.boxes).has_new_outline()

    def _forget(self) -> None:
        if self.recorded:
            self._set([])

    def _set(self, cards: list[Card]) -> None:
        noted = [{"arrival": card.arrival, "sight": card.scene.as_dict()} for card in cards]  # as in released homes
        self.history.remember(CARDS_NOTE, json.dumps(noted))
        self.recorded, self.between, self.glimpses = cards, None, 0

    def _learn_table(self, thumbnail: View) -> None:
        if self.table is None or differ(self.table, thumbnail):  # another light alone is not worth a write
            self.history.remember(TABLE_NOTE, encode_view(thumbnail))
        self.table = thumbnail


def _in_place(card: Scene, now: Scene) -> bool:
    if card.view.shape != now.view.shape:
        return False
    comparison = Comparison(card.view, now.view, card.boxes)
    if now.boxes and not now.sure and comparison.hidden(now.boxes):
        return True
    reads_otherwise = any(now.texts) and card.texts != now.texts
    surely_another = reads_otherwise and ((card.sure and now.sure) or comparison.has_other_strokes(now.boxes))
    return comparison.partly_covered() or (comparison.in_place() and not surely_another)


def _moved(card: Scene, now: Scene) -> bool:
    if card.texts != now.texts:
        return False
    # Another shape means another size or region in the settings. Then only the text can tell.
    return card.view.shape != now.view.shape or Comparison(card.view, now.view, card.boxes).nudged(now.boxes)
