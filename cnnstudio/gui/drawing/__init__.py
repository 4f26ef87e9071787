"""Maps, curves and numbers as pyqtgraph items, for the canvas, the close-up and the panels."""
