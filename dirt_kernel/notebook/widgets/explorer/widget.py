"""The explorer's widget: it passes the browser's actions to an `Exploration`, and publishes the result."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import traitlets

from atlas_memory.atlas import Atlas
from atlas_memory.errors import AtlasError
from atlas_memory.export.overview import Fold, Grouping, Overview
from atlas_memory.graph import CodeGraph
from dirt_kernel import markup
from dirt_kernel.chat.events import Asked, Called, ConversationChanged, Event, Returned
from dirt_kernel.notebook.widgets.base import DirtWidget
from dirt_kernel.notebook.widgets.explorer.exploration import Exploration, Tab
from dirt_kernel.notebook.widgets.explorer.inquiry import Inquiry
from dirt_kernel.notebook.widgets.explorer.project_map import draw_map
from dirt_kernel.notebook.widgets.explorer.scene import visible_graph
from dirt_kernel.notebook.widgets.explorer.still import still_map, still_scene
from dirt_kernel.workbench import Workbench

EDIT_CHECK_SECONDS = 2.0
_HERE = Path(__file__).parent
_NO_CODE = (
    "Run `%atlas index PATH` on a folder with Python files or notebooks, or "
    "`%atlas index --package NAME` for an installed library. Then run this cell again."
)


class Explorer(DirtWidget, script=_HERE / "explorer.js", styles=_HERE / "explorer.css"):
    """`selected` is an entity's id, and can be observed. `subgraph` is what the focus view shows."""

    _front_end = "anywidget ipysigma"
    selected = traitlets.Unicode(None, allow_none=True, read_only=True)
    _view: "traitlets.Dict[str, Any]" = traitlets.Dict().tag(sync=True)
    _details = traitlets.Any().tag(sync=True)
    _map = traitlets.Any().tag(sync=True)
    _answer = traitlets.Any().tag(sync=True)
    _problem = traitlets.Unicode().tag(sync=True)

    def __init__(self, atlas: Atlas, bench: Workbench, entity: str | None = None) -> None:
        self._bench = bench
        self._exploration = Exploration(atlas)
        if entity:
            self._exploration.select(entity)
        self._lock = threading.RLock()
        # One thread, so that actions keep their order and a slow one holds up no cell.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="dirt-explorer")
        self._out_of_sight = threading.Event()
        self._inquiry: Inquiry | None = None
        self._sigma: Any = None
        self._mapped: tuple[Overview, list[str]] | None = None
        self._still = ""
        super().__init__()
        with self._changing():
            self._light_up()
        self._unsubscribe = bench.subscribe(self._hear)

    def select(self, entity: str, *, path_to: str | None = None) -> None:
        """Move to an id or a unique name. With `path_to`, show the shortest paths between the two."""
        with self._changing() as exploration:
            exploration.select(entity, path_to)

    @property
    def subgraph(self) -> CodeGraph:
        """The entities and relations in the focus view, without those that are folded away."""
        with self._lock:
            self._follow_edits()
            return visible_graph(self._exploration.graph, self._exploration.scene())

    @property
    def highlighted(self) -> list[str]:
        """The ids that the model looked up for the latest question."""
        with self._lock:
            self._light_up()
            return list(self._exploration.lit)

    def close(self) -> None:
        if getattr(self, "comm", None) and hasattr(
            self, "_unsubscribe"
        ):  # __del__ follows a failed __init__ too
            self._unsubscribe()
            self._out_of_sight.set()
            self._worker.shutdown(wait=False, cancel_futures=True)
            if self._sigma:
                self._sigma.close()
        super().close()

    # What the browser asks for

    def _on_select(self, entity: str, path_to: str | None = None, tab: Tab = "focus") -> None:
        self._change(lambda: self._exploration.select(entity, path_to, tab))

    def _on_move(self, steps: int) -> None:
        self._change(lambda: self._exploration.move(steps))

    def _on_open(self, tab: Tab) -> None:
        self._change(lambda: self._exploration.open(tab))

    def _on_adjust(self, **settings: Any) -> None:
        self._change(lambda: self._exploration.adjust(**settings))

    def _on_unfold(self, key: str) -> None:
        self._change(lambda: self._exploration.unfold(key))

    def _on_remap(self, fold: Fold, grouping: Grouping) -> None:
        self._change(lambda: self._exploration.remap(fold, grouping))

    def _on_note(self, entity: str, content: str) -> None:
        def save() -> None:
            self._exploration.add_note(entity, content)
            self.send({"noted": entity})

        self._change(save)

    def _on_search(self, box: str, query: str) -> None:
        self._later(
            lambda: self.send({"box": box, "query": query, "offers": self._exploration.search(query)})
        )

    def _on_ask(self, entity: str, question: str) -> None:
        if not (self._inquiry and self._inquiry.running):
            self._inquiry = Inquiry(self._bench, entity, question, lambda now: self.set_trait("_answer", now))

    def _on_stop(self) -> None:
        if self._inquiry:
            self._inquiry.stop()

    def _on_sight(self, visible: bool) -> None:
        """Look for edits only while someone can see the result."""
        self._out_of_sight.set()
        if visible:
            self._out_of_sight = threading.Event()
            threading.Thread(target=self._watch, args=[self._out_of_sight], daemon=True).start()

    # What happens elsewhere

    def _watch(self, out_of_sight: threading.Event) -> None:
        while not out_of_sight.wait(EDIT_CHECK_SECONDS):
            self._reporting(self._follow_edits)

    def _follow_edits(self) -> None:
        if self._exploration.follow_edits():
            self._publish()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Asked | Called | Returned | ConversationChanged):
            self._change(self._light_up)

    def _light_up(self) -> None:
        latest = self._bench.conversation.turns[-1:]
        self._exploration.light_up([call for turn in latest for call in turn.calls])

    def _spot_clicked(self, change: Any) -> None:
        if change.new and self._mapped and (spot := self._mapped[0].spots.get(change.new)):
            self._on_select(spot.entity, tab="map")

    # Doing the work, and showing it

    @contextmanager
    def _changing(self) -> Iterator[Exploration]:
        with self._lock:
            yield self._exploration
            self._publish()

    def _change(self, action: Callable[[], None]) -> None:
        def act() -> None:
            with self._changing():
                action()

        self._later(act)

    def _later(self, action: Callable[[], None]) -> None:
        self._worker.submit(self._reporting, action)

    def _reporting(self, action: Callable[[], None]) -> None:
        with self._lock:
            try:
                action()
            except Exception as error:  # on this thread, nobody else would ever see it
                self._problem = str(error) if isinstance(error, AtlasError) else repr(error)
                self.send({"done": True})

    def _publish(self) -> None:
        exploration = self._exploration
        details = exploration.details()
        scene = exploration.scene()
        overview = exploration.overview() if exploration.tab == "map" else None
        empty = overview is not None and not overview.spots
        place = exploration.history.current
        with self.hold_sync():
            self._problem = ""
            self._details = details
            self._view = {
                "advice": _NO_CODE if empty else None,
                "tab": exploration.tab,
                "scene": asdict(scene),
                "path_to": exploration.chips([place.path_to])[0] if place and place.path_to else None,
                "back": exploration.history.can_move(-1),
                "forward": exploration.history.can_move(1),
                "types": list(exploration.lens.types),
                "depth": exploration.lens.depth,
                "lit": exploration.chips(exploration.lit),
            }
            if overview and not empty:
                self._publish_map(overview)
        self.send({"done": True})
        self.set_trait("selected", exploration.selected)

        if overview is None:
            still = still_scene(scene, exploration.selected or "")
        else:
            still = markup.line(f"No code to explore. {_NO_CODE}") if empty else still_map(overview)
        if still != self._still:
            self._still = still
            self._refresh_static()

    def _publish_map(self, overview: Overview) -> None:
        """ipysigma draws once, so any change to the map is a new widget."""
        exploration, old = self._exploration, self._sigma
        if self._mapped == (overview, exploration.lit):
            return
        self._sigma = draw_map(overview, exploration.lit)
        self._sigma.observe(self._spot_clicked, "selected_node")
        if (
            self._mapped
            and self._mapped[0].fold == overview.fold
            and self._map["grouping"] == exploration.grouping
        ):
            self._sigma.camera_state = old.camera_state
        self._mapped = (overview, exploration.lit)
        self._map = {
            "model": self._sigma.model_id,
            "fold": overview.fold,
            "grouping": exploration.grouping,
            "legend": list(overview.legend.items()),
            "caption": overview.caption,
            "central": exploration.chips(overview.most_central),
        }
        if old:
            old.close()

    def _static_html(self) -> str:
        return self._still


Explorer._css += files("atlas_memory.export").joinpath("web", "parts.css").read_text(encoding="utf-8")
