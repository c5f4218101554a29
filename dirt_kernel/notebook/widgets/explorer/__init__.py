"""`%atlas explore`: a map of the project, and one entity at a time with its neighbours, source and notes."""

from dirt_kernel.notebook.widgets.explorer.widget import Explorer

__all__ = ["Explorer"]
