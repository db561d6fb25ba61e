"""Running a job once for a burst of changes, off the path of a step."""

import threading
from collections.abc import Callable


class Debounced:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._job: Callable[[], None] | None = None
        self._hurry = threading.Event()
        self._thread: threading.Thread | None = None

    def schedule(self, job: Callable[[], None], seconds: float) -> None:
        """`job` takes the place of one that still waits, and keeps its time."""
        with self._lock:
            self._job = job
            if self._thread is None:
                self._hurry.clear()
                self._thread = threading.Thread(target=self._run, args=(seconds,), daemon=True)
                self._thread.start()

    def flush(self, patience: float) -> None:
        """Run what waits now, and wait up to `patience` seconds for it."""
        with self._lock:
            thread = self._thread
            self._hurry.set()
        if thread:
            thread.join(patience)

    def _run(self, seconds: float) -> None:
        try:
            while True:
                self._hurry.wait(seconds)
                with self._lock:
                    job, self._job = self._job, None
                if job:
                    job()
                with self._lock:
                    if self._job is None:
                        self._thread = None
                        return
        except BaseException:
            self._thread = None
            raise
