"""The explorer's widget: it passes the browser's actions to an `Exploration`, and publishes the result."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import traitlets

from atlas_memory.atlas import Atlas
from atlas_memory.errors import AtlasError
from atlas_memory.export import ExportFormat, encode_graph
from atlas_memory.export.overview import Overview
from atlas_memory.queries.graph import CodeGraph
from dirt_kernel import markup
from dirt_kernel.chat.conversation.events import Asked, Called, ConversationChanged, Event, Returned
from dirt_kernel.notebook.widgets.base import DirtWidget
from dirt_kernel.notebook.widgets.explorer.exploration import Exploration, Tab
from dirt_kernel.notebook.widgets.explorer.overlays import Overlay
from dirt_kernel.notebook.widgets.explorer.question import Question
from dirt_kernel.notebook.widgets.explorer.scene import Edge, Scene, visible_graph
from dirt_kernel.notebook.widgets.explorer.static_image import map_image, scene_image
from dirt_kernel.workbench import Workbench

EDIT_CHECK_SECONDS = 2.0
_HERE = Path(__file__).parent
_NO_CODE = (
    "Run `%atlas index PATH` on a folder with Python files or notebooks, or "
    "`%atlas index --package NAME` for an installed library. Then run this cell again."
)


class Explorer(DirtWidget, script=_HERE / "explorer.js", styles=_HERE / "explorer.css"):
    """`selected` is an entity's id, and can be observed. `subgraph` is what the focus view shows."""

    selected = traitlets.Unicode(None, allow_none=True, read_only=True)
    _view: "traitlets.Dict[str, Any]" = traitlets.Dict().tag(sync=True)
    _details = traitlets.Any().tag(sync=True)
    _notes = traitlets.Any().tag(sync=True)
    _map = traitlets.Any().tag(sync=True)
    _marks = traitlets.Any().tag(sync=True)
    _answer = traitlets.Any().tag(sync=True)
    _problem = traitlets.Unicode().tag(sync=True)

    def __init__(self, atlas: Atlas, bench: Workbench, entity: str | None = None) -> None:
        self._cleanup = ExitStack()
        self._atlas, self._bench = atlas, bench
        self._exploration = Exploration(atlas)
        if entity:
            self._exploration.select(entity)
        self._lock = threading.RLock()
        # One thread, so that actions keep their order and a slow one holds up no cell.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="dirt-explorer")
        self._views_in_sight: set[str] = set()
        self._out_of_sight = threading.Event()
        self._question: Question | None = None
        self._scene = Scene()
        self._overview: Overview | None = None
        self._picture = ""
        super().__init__()
        self._publish()
        self._cleanup.callback(self._worker.shutdown, wait=False, cancel_futures=True)
        self._cleanup.callback(lambda: self._out_of_sight.set())
        self._cleanup.callback(bench.subscribe(self._hear))

    def select(self, entity: str, *, path_to: str | None = None) -> None:
        """Move to an id or a unique name. With `path_to`, show the shortest paths between the two."""
        with self._changing() as exploration:
            exploration.select(entity, path_to)

    @property
    def subgraph(self) -> CodeGraph:
        """The entities and relations in the focus view, without those that are folded away."""
        with self._lock:
            self._follow_edits()
            return visible_graph(self._exploration.neighbours, self._exploration.scene())

    @property
    def highlighted(self) -> list[str]:
        """The ids that the model looked up for the latest question."""
        with self._lock:
            self._follow_chat()
            return list(self._exploration.lit)

    def close(self) -> None:
        self._cleanup.close()
        super().close()

    # What the browser asks for

    def _on_select(self, entity: str, path_to: str | None = None, tab: Tab = "focus") -> None:
        self._change(lambda: self._exploration.select(entity, path_to, tab))

    def _on_deselect(self) -> None:
        self._change(self._exploration.deselect)

    def _on_move(self, steps: int) -> None:
        self._change(lambda: self._exploration.move(steps))

    def _on_open(self, tab: Tab) -> None:
        self._change(lambda: self._exploration.open(tab))

    def _on_adjust(self, **settings: Any) -> None:
        self._change(lambda: self._exploration.adjust(**settings))

    def _on_unfold(self, key: str) -> None:
        self._change(lambda: self._exploration.unfold(key))

    def _on_remap(self, **framing: Any) -> None:
        def remap() -> None:
            self._exploration.framing = self._exploration.framing._replace(**framing)

        self._change(remap)

    def _on_overlay(self, overlay: Overlay) -> None:
        self._change(lambda: setattr(self._exploration, "overlay", overlay))

    def _on_sites(self, source: str, target: str, type: str) -> None:
        def show() -> None:
            edges = (edge for edge in self._scene.edges if (edge.source, edge.target) == (source, target))
            relations = [relation for edge in edges if edge.type == type for relation in edge.relations]
            self.send({"sites": {"type": type, **self._exploration.reader.sites(relations)}})

        self._later(show)

    def _on_note(self, entity: str, content: str) -> None:
        def save() -> None:
            self._exploration.follow_edits()
            self._atlas.observe(self._exploration.current_id(entity), content, source="user")
            self.send({"noted": entity})

        self._change(save)

    def _on_tend_note(self, verb: str, id: str, arguments: list[str]) -> None:
        notes = self._atlas.notes
        verbs: tuple[Callable[..., object], ...] = (
            notes.edit,
            notes.confirm,
            notes.move,
            notes.archive,
            notes.restore,
        )

        def tend() -> None:
            {each.__name__: each for each in verbs}[verb](id, *arguments)
            self.send({"tended": id, "verb": verb})

        self._change(tend)

    def _on_export(self, format: ExportFormat, view: str) -> None:
        def export() -> None:
            self._follow_edits()
            name = self._atlas.settings.atlas_package or self._atlas.settings.project_root.name
            file = encode_graph(self._exploration.graph, format)
            self.send({"download": f"{name}-atlas.{format}", "view": view, "done": True}, [file])

        self._later(export)

    def _on_search(self, query: str) -> None:
        self._later(lambda: self.send({"query": query, "offers": self._exploration.search(query)}))

    def _on_ask(self, entity: str, question: str) -> None:
        def show(answer: dict[str, Any]) -> None:
            self._later(lambda: self.set_trait("_answer", answer))

        def ask() -> None:
            if not (self._question and self._question.running):
                source = self._exploration.reader.source(self._exploration.neighbours.entity(entity))
                self._question = Question(self._bench, entity, source, question, show)

        self._later(ask)

    def _on_stop(self) -> None:
        if self._question:
            self._question.stop()

    def _on_sight(self, view: str, visible: bool) -> None:
        """Each run of a cell leaves an explorer behind, so only one that is in sight keeps up to date."""
        self._views_in_sight = self._views_in_sight | {view} if visible else self._views_in_sight - {view}
        self._out_of_sight.set()
        if self._views_in_sight:
            self._later(self._follow_chat)
            self._out_of_sight = threading.Event()
            threading.Thread(target=self._watch, args=[self._out_of_sight], daemon=True).start()

    # What happens elsewhere

    def _watch(self, out_of_sight: threading.Event) -> None:
        while not out_of_sight.wait(EDIT_CHECK_SECONDS):
            self._reporting(self._follow_edits)

    def _follow_edits(self) -> None:
        if self._exploration.follow_edits():
            self._publish()
        else:
            self._notes = self._exploration.notes()

    def _hear(self, event: Event) -> None:
        if self._views_in_sight and isinstance(event, Asked | Called | Returned | ConversationChanged):
            self._later(self._follow_chat)

    def _follow_chat(self) -> None:
        latest = self._bench.conversation.turns[-1:]
        if self._exploration.light_up([call for turn in latest for call in turn.calls]):
            self._publish()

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
        with suppress(RuntimeError):  # closed while an answer was on its way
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
        empty, on_map = exploration.is_empty, exploration.tab == "map"
        self._scene = scene = Scene() if on_map else exploration.scene()
        overview = exploration.overview() if on_map and not empty else None
        marks, details, notes = overview and exploration.marks(), exploration.details(), exploration.notes()
        place = exploration.history.current
        with self.hold_sync():
            self._problem, self._details, self._notes, self._marks = "", details, notes, marks
            self._view = {
                "advice": _NO_CODE if empty else None,
                "tab": exploration.tab,
                "scene": {
                    "lanes": [asdict(lane) for lane in scene.lanes],
                    "edges": [_edge_data(edge) for edge in scene.edges],
                    "vertical": scene.vertical,
                },
                "path_to": exploration.chips([place.path_to])[0] if place and place.path_to else None,
                "back": exploration.history.can_move(-1),
                "forward": exploration.history.can_move(1),
                "types": list(exploration.lens.types),
                "depth": exploration.lens.depth,
                "overlay": exploration.overlay,
                "lit": exploration.chips(exploration.lit),
                "successors": exploration.successors,
            }
            if overview and overview is not self._overview:
                self._overview = overview
                central = exploration.chips(overview.most_central)
                self._map = {**exploration.framing._asdict(), **overview.drawing(), "central": central}
        self.send({"done": True})
        self.set_trait("selected", exploration.selected)

        if empty:
            picture = markup.line(f"No code to explore. {_NO_CODE}")
        else:
            picture = map_image(overview) if overview else scene_image(scene, exploration.selected or "")
        if picture != self._picture:
            self._picture = picture
            self._refresh_static()

    def _static_html(self) -> str:
        return self._picture


def _edge_data(edge: Edge) -> dict[str, Any]:
    lines = [line for relation in edge.relations for line in relation.lines]
    named = {name: getattr(edge, name) for name in ("source", "target", "type", "confidence")}
    return {**named, "line": lines[0] if lines else None, "sites": len(lines)}
