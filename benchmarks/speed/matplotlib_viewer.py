"""The window's peer: PyTorch under matplotlib's Qt canvas, one mosaic a layer."""

import math

import numpy as np
import torch
from PySide6.QtWidgets import QApplication  # first, so that matplotlib takes this binding

from benchmarks.speed.networks import NETWORKS, pytorch


def mosaic(output):
    maps = output[0].numpy()
    if maps.ndim == 1:
        maps = maps[:, None, None]
    count, height, width = maps.shape
    across = max(1, round(math.sqrt(count / 4)))
    sheet = np.zeros((-(-count // across) * across, height, width), np.float32)
    sheet[:count] = maps
    return sheet.reshape(-1, across, height, width).swapaxes(1, 2).reshape(-1, across * width)


class Viewer:
    """With `blit`, only the images are drawn again, which is matplotlib's fastest way."""

    def __init__(self, name, blit=False):
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        self.app = QApplication.instance() or QApplication([])
        self.model, self.x, self.blit = pytorch(name), torch.rand(1, *NETWORKS[name][0]), blit
        self.canvas = FigureCanvasQTAgg(Figure())
        sheets = self.sheets()
        self.axes = self.canvas.figure.subplots(1, len(sheets))
        self.canvas.figure.subplots_adjust(0.01, 0.01, 0.99, 0.99)
        self.images = [
            axes.imshow(sheet, cmap="RdBu_r", interpolation="nearest")
            for axes, sheet in zip(self.axes, sheets, strict=True)
        ]
        for axes in self.axes:
            axes.set_axis_off()
        self.canvas.mpl_connect("motion_notify_event", self.stroke)
        self.canvas.resize(1133, 555)  # the room that our maps have in a window of 1280×720
        self.canvas.show()

    def sheets(self):
        with torch.inference_mode():
            return [mosaic(output) for output in (self.x, *self.model.trace(self.x))]

    def stroke(self, event):
        row, column = event.y % self.x.shape[2], event.x % self.x.shape[3]
        self.x[..., row : row + 2, column : column + 2] = 1
        for image, sheet in zip(self.images, self.sheets(), strict=True):
            limit = np.abs(sheet).max()
            image.set_data(sheet)
            image.set_clim(-limit, limit)
            if self.blit:
                image.axes.draw_artist(image)
        if self.blit:
            self.canvas.blit()
        else:
            self.canvas.draw()
