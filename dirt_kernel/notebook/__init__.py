"""The notebook front: magics, their displays, and the widgets."""
