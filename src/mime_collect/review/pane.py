"""Panes that zoom and pan: one for a camera's image, and one for the robot in its point cloud."""

from __future__ import annotations

from functools import lru_cache, partial

import numpy as np
from PyQt5.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, QTimer, pyqtSignal
from PyQt5.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PyQt5.QtWidgets import QApplication, QWidget

from mime_collect.arrays import Image, depth_palette
from mime_collect.baxter.body import posed_shapes, table_top
from mime_collect.baxter.drawing import OrthographicRenderer, Viewpoint
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.take import Take
from mime_collect.review import theme
from mime_collect.review.demo_images import (
    DAMAGED,
    Depth,
    LoadedDemo,
    PaneImage,
    Size,
    Trail,
    tick_at,
)
from mime_collect.review.worker import Worker

_MOST_ZOOM, _ZOOM_PER_NOTCH = 16.0, 1.25
_TAG_PX = 20
_BACKDROP = (66, 76, 92)
_FIRST_VIEW = Viewpoint(azimuth_rad=0.45, elevation_rad=0.5, centre_m=(0.55, 0.0, 0.12), span_m=1.5)
_SCENE_DELAY_MS = 100  # the cameras' images come first, and cost less
_TURN_RAD_PER_PX = 0.008
_SEEN_WIDTH_M = 2.2  # a little more than a head camera sees, so that its points overlap
_SHADE = QColor(20, 24, 31, 205)


class Pane(QWidget):
    clicked = pyqtSignal()
    view_changed = pyqtSignal()  # it wants its image again, at another size or from another side

    def __init__(self) -> None:
        super().__init__()
        self.caption = ""
        self.image = PaneImage(None)
        self.zoom = 1.0
        self._centre = QPointF(0.5, 0.5)  # of the image, from 0 to 1
        self._pointer: QPointF | None = None
        self._pressed_at = QPointF()
        self._dragged = False
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def wanted_size(self) -> Size:
        scale = self.zoom * self.devicePixelRatioF()
        return round(self.width() * scale), round(self.height() * scale)

    @property
    def reading(self) -> str:
        """The depth under the pointer."""
        depth, frame = self.image.depth, self.frame()
        if depth is None or self._pointer is None or not frame.contains(self._pointer):
            return ""
        (rows, columns), place = depth.values.shape, self._pointer - frame.topLeft()
        row = min(int(place.y() / frame.height() * rows), rows - 1)
        column = min(int(place.x() / frame.width() * columns), columns - 1)
        value = float(depth.values[row, column])
        return _distance(value, depth, 3) if value else "no depth"

    def show_image(self, caption: str, image: PaneImage) -> None:
        self.caption, self.image = caption, image
        self.update()

    def reset_view(self) -> None:
        self.zoom, self._centre = 1.0, QPointF(0.5, 0.5)

    def frame(self) -> QRectF:
        """Where the whole image lies, which zooming takes beyond the pane."""
        rgb = self.image.rgb
        size = QSizeF(4, 3) if rgb is None else QSizeF(rgb.shape[1], rgb.shape[0])
        size = size.scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio)
        size *= self.zoom

        def start(room: int, length: float, centre: float) -> float:
            if length <= room:
                return (room - length) / 2
            return min(max(room / 2 - centre * length, room - length), 0)

        left = start(self.width(), size.width(), self._centre.x())
        return QRectF(QPointF(left, start(self.height(), size.height(), self._centre.y())), size)

    def drag(self, by: QPointF) -> None:
        self._place(self.frame().translated(by))

    def magnify(self, factor: float, around: QPointF) -> None:
        factor = min(max(self.zoom * factor, 1.0), _MOST_ZOOM) / self.zoom
        frame = self.frame()
        self.zoom *= factor
        corners = (frame.topLeft(), frame.bottomRight())
        self._place(QRectF(*(around + (corner - around) * factor for corner in corners)))
        self.view_changed.emit()

    def _place(self, frame: QRectF) -> None:
        middle = QRectF(self.rect()).center() - frame.topLeft()
        self._centre = QPointF(middle.x() / frame.width(), middle.y() / frame.height())

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event:
            self._pointer = self._pressed_at = event.localPos()
            self._dragged = False

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None:
            return
        if event.buttons() and self._pointer is not None:
            travel = (event.localPos() - self._pressed_at).manhattanLength()
            self._dragged |= travel >= QApplication.startDragDistance()
            self.drag(event.localPos() - self._pointer)
        self._pointer = event.localPos()
        self.update()

    def mouseReleaseEvent(self, _: QMouseEvent | None) -> None:
        if not self._dragged:
            self.clicked.emit()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            self.magnify(_ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120), event.position())
            self.update()

    def leaveEvent(self, _: QEvent | None) -> None:
        self._pointer = None
        self.update()

    def resizeEvent(self, _: QEvent | None) -> None:
        self.view_changed.emit()

    def paintEvent(self, _: QPaintEvent | None) -> None:
        painter, image, frame = QPainter(self), self.image, self.frame()
        painter.fillRect(self.rect(), QColor(theme.PANEL))
        if image.rgb is None:
            damaged = image.warning == DAMAGED
            painter.setPen(QColor(theme.SEVERITY["serious"] if damaged else theme.DIM))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, image.warning)
            frame = QRectF(self.rect())
        else:
            # Blending would invent distances between a near pixel and a far one.
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not image.depth)
            _draw_image(painter, frame, image.rgb)
            painter.setClipRect(frame)
            for trail in image.trails:
                _draw_trail(painter, frame, trail)
            painter.setClipping(False)
        visible = frame.intersected(QRectF(self.rect()))
        zoom = f"  {self.zoom:.1f}x" if self.zoom > 1.01 else ""
        self._tag(painter, self.caption + zoom, visible.topLeft(), theme.TEXT)
        if image.rgb is not None:
            below = visible.topLeft() + QPointF(0, _TAG_PX if self.caption else 0)
            self._tag(painter, image.warning, below, theme.SEVERITY["minor"])
        if image.depth:
            self._draw_legend(painter, visible, image.depth)
        if self._pointer is not None:
            self._tag(painter, self.reading, self._pointer + QPointF(12, -_TAG_PX), theme.TEXT)

    def _tag(self, painter: QPainter, text: str, corner: QPointF, colour: str) -> None:
        if text:
            width = min(self.fontMetrics().horizontalAdvance(text) + 12, self.width())
            box = QRectF(min(corner.x(), self.width() - width), max(corner.y(), 0), width, _TAG_PX)
            painter.fillRect(box, _SHADE)
            painter.setPen(QColor(colour))
            painter.drawText(box.adjusted(6, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)

    def _draw_legend(self, painter: QPainter, visible: QRectF, depth: Depth) -> None:
        near, far = (f" {_distance(end, depth, 1)} " for end in (depth.near, depth.far))
        box = QRectF(visible.left(), visible.bottom() - 16, min(visible.width(), 320), 16)
        painter.fillRect(box, _SHADE)
        painter.setPen(QColor(theme.TEXT))
        painter.drawText(box, Qt.AlignmentFlag.AlignLeft, near)
        painter.drawText(box, Qt.AlignmentFlag.AlignRight, far)
        width_of = self.fontMetrics().horizontalAdvance
        bar = box.adjusted(width_of(near), 5, -width_of(far), -5)
        _draw_image(painter, bar, depth_palette()[None, :0:-1])


def _distance(value: float, depth: Depth, decimals: int) -> str:
    return f"{value:.0f}" if np.isnan(depth.unit_m) else f"{value * depth.unit_m:.{decimals}f} m"


def _draw_image(painter: QPainter, frame: QRectF, rgb: Image) -> None:
    pixels, (height, width, _) = rgb.tobytes(), rgb.shape  # named: the image only borrows them
    painter.drawImage(frame, QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888))


def _draw_trail(painter: QPainter, frame: QRectF, trail: Trail) -> None:
    """Bold where the fingertips have been, and faint where they will go."""
    near_image = (np.abs(trail.points - 0.5) < 3).all(axis=1, keepdims=True)
    points = np.where(near_image, trail.points, np.nan) * (frame.width(), frame.height())
    points += (frame.left(), frame.top())
    colour = QColor(theme.ARMS[trail.side])
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for part, width_px in ((points[trail.now :], 1), (points[: trail.now + 1], 2)):
        painter.setPen(QPen(colour, width_px))
        theme.draw_line(painter, part)
    if near_image[trail.now]:
        painter.setPen(QPen(colour, 1.5))  # a ring, so as not to hide what is held
        painter.drawEllipse(QPointF(*points[trail.now].tolist()), 8, 8)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


class ScenePane(Pane):
    """The robot in the cloud of all its depth cameras, which a drag turns.

    It is drawn by a thread of its own, so that no camera's image waits for it.
    """

    failed = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.view = _FIRST_VIEW
        self._moment: tuple[LoadedDemo, str, int] | None = None
        self._worker = Worker("scene")
        self._worker.finished.connect(self._show_drawing)
        self._worker.failed.connect(lambda _, why: self.failed.emit(why))
        self.view_changed.connect(self._redraw)
        self._redraw_timer = QTimer(self)
        self._redraw_timer.setSingleShot(True)
        self._redraw_timer.timeout.connect(self._redraw)

    def stop(self) -> None:
        self._worker.close()

    def show_moment(self, loaded: LoadedDemo | None, take: str, fraction: float) -> None:
        if loaded and take in loaded.takes:
            self._moment = loaded, take, tick_at(loaded.takes[take], fraction)
            if not self._redraw_timer.isActive():
                self._redraw_timer.start(_SCENE_DELAY_MS)
        else:
            self._moment = None
            self.show_image("", PaneImage(None, "no robot take" if loaded else ""))

    def drag(self, by: QPointF) -> None:
        elevation = self.view.elevation_rad + by.y() * _TURN_RAD_PER_PX
        self.view = self.view._replace(
            azimuth_rad=self.view.azimuth_rad - by.x() * _TURN_RAD_PER_PX,
            elevation_rad=float(np.clip(elevation, -0.2, np.pi / 2)),
        )
        self._redraw()

    def magnify(self, factor: float, around: QPointF) -> None:
        """What lies under the pointer stays there."""
        span_m = float(np.clip(self.view.span_m / factor, 0.2, 3))
        off_centre = np.array([around.x() - self.width() / 2, around.y() - self.height() / 2])
        shift_m = off_centre / min(self.width(), self.height()) * (self.view.span_m - span_m)
        x, y, z = self.view.centre_m + shift_m @ self.view.axes[:2]
        self.view = self.view._replace(span_m=span_m, centre_m=(x, y, z))
        self._redraw()

    def reset_view(self) -> None:
        self.view = self.view._replace(centre_m=_FIRST_VIEW.centre_m, span_m=_FIRST_VIEW.span_m)

    def _redraw(self) -> None:
        if self._moment and self.isVisible() and min(self.wanted_size) > 0:
            self._worker.submit(partial(_draw_scene, *self._moment, self.view, self.wanted_size))

    def _show_drawing(self, drawing: tuple[LoadedDemo, str, PaneImage]) -> None:
        if self._moment and drawing[0] is self._moment[0]:
            self.show_image(*drawing[1:])


def _draw_scene(
    loaded: LoadedDemo, name: str, tick: int, view: Viewpoint, size: Size
) -> tuple[LoadedDemo, str, PaneImage]:
    take, sketch = loaded.takes[name], OrthographicRenderer(view, size, _BACKDROP)
    pan_rad = np.nan_to_num(take.head_pan[tick])
    fingers = np.nan_to_num(take.grippers[tick], nan=100).tolist()
    sketch.add_shapes(posed_shapes(take.joints[tick], pan_rad, fingers, take.robot_model))
    depth_widths = [c.depth.shape[2] for c in take.cameras.values() if c.depth is not None]
    widest = max(depth_widths, default=1)
    stride = int(np.ceil(widest / (160 if size[0] < 700 else 320)))
    xyz = rgb = np.empty((0, 3))
    if name not in loaded.damage:
        xyz, rgb = _cloud(_cloud_take(loaded.demo, name), tick, stride)
    caption = "3D: drag to turn"
    if len(xyz):
        sketch.add_points(xyz, rgb, _SEEN_WIDTH_M * stride / widest)
    else:
        caption += "  ·  no calibrated depth" if depth_widths else "  ·  no depth"
        if table := take.table:
            sketch.add_shapes([table_top(table)])
    trails = [
        Trail(side, sketch.project(path) / size, now)
        for side, path, now in loaded.paths(name, tick)
    ]
    return loaded, caption, PaneImage(sketch.rgb, trails=trails)


@lru_cache(maxsize=1)  # turning a paused scene decodes nothing
def _cloud(take: Take, tick: int, stride: int) -> tuple[Image, Image]:
    return take.point_cloud(tick, stride)


@lru_cache(maxsize=1)
def _cloud_take(demo: Demo, name: str) -> Take:
    """With decoders of its own, since it is read a little behind the cameras' images."""
    return demo.take(name).untrimmed
