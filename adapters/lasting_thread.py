"""Building QGIS's CRSs where they last.

QGIS caches each CRS with the PROJ context of the thread that first built it. When that thread
ends, as a task's does, the cached CRS stays valid but empty for all of QGIS. So whatever may build
a CRS, opening a layer included, runs in the main thread or in one that never ends. A task does not
call on the main thread, because that may itself be waiting for the task.
"""

from __future__ import annotations

import threading
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue
from typing import Any, Callable, TypeVar

from qgis.core import QgsProcessingContext, QgsProcessingUtils
from qgis.PyQt.QtCore import QCoreApplication, QThread

_Result = TypeVar("_Result")
_NAME = "ShiftFit CRSs"


def _is_lasting() -> bool:
    """Whether this thread lasts as long as QGIS."""
    application = QCoreApplication.instance()
    is_main = application is None or QThread.currentThread() is application.thread()
    return is_main or threading.current_thread().name == _NAME


def in_lasting_thread(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Call a function in a thread that lasts as long as QGIS, and wait for its result."""
    if _is_lasting():
        return function(*arguments)
    result: Future[_Result] = Future()
    _calls().put((result, function, arguments))
    return result.result()


def build_crs_of(source: object) -> None:
    """Before a task opens the layer of a source, open it once where its CRS will last."""

    def open_layer() -> None:
        QgsProcessingUtils.mapLayerFromString(source, QgsProcessingContext())

    if isinstance(source, str) and not _is_lasting():
        in_lasting_thread(open_layer)


@cache
def _calls() -> SimpleQueue[Any]:
    """The thread's queue. An executor's thread would end when the plugin is unloaded."""
    calls: SimpleQueue[Any] = SimpleQueue()

    def answer(result: Future[Any], function: Callable[..., Any], arguments: Any) -> None:
        try:
            result.set_result(function(*arguments))
        except Exception as error:
            result.set_exception(error)

    def serve() -> None:
        while True:
            answer(*calls.get())

    threading.Thread(target=serve, name=_NAME, daemon=True).start()
    return calls
