"""The window. Nothing else imports Qt."""

import os

os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"  # it would prefer a PyQt6 that is installed too
