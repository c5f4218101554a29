"""JupyterLab's right side panel, reached through ipylab. A kernel keeps one widget there."""

from functools import cache

from ipylab import JupyterFrontEnd, Panel
from ipywidgets import Widget


class SidePanel:
    def __init__(self) -> None:
        self._shell = JupyterFrontEnd().shell
        self._tab: Panel | None = None

    def add(self, widget: Widget, label: str) -> None:
        """Give the widget the first tab, in place of the widget that had it."""
        if self._tab:
            self._tab.close()
        self._tab = Panel([widget], layout={"min_width": "360px"})
        self._tab.add_class("dirt-side")
        self._tab.title.label = self._tab.title.caption = label
        self._shell.add(self._tab, "right", {"rank": 0})

    def expand(self) -> None:
        """The browser adds a tab in its own time, so call this once the widget has been drawn."""
        self._shell.expand_right()


side_panel = cache(SidePanel)
