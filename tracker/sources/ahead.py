"""Reading ahead on a thread, so that decoding overlaps tracking."""

import collections
import threading
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class ReadAhead(Generic[Item]):
    """Iterates over `items`, keeping up to `depth` ready. Errors reach the reader."""

    def __init__(self, items: Iterable[Item], depth: int, batch: int = 1) -> None:
        """The thread is woken once it has a `batch` to fetch."""
        self._ready: collections.deque[Item] = collections.deque()
        self._depth, self._batch = depth, batch
        self._changed = threading.Condition()
        self._ended = self._closed = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._fill, args=(items,), daemon=True)
        self._thread.start()

    def _fill(self, items: Iterable[Item]) -> None:
        try:
            for item in items:
                with self._changed:
                    self._ready.append(item)
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: len(self._ready) < self._depth or self._closed)
                    if self._closed:
                        return
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def __len__(self) -> int:
        return len(self._ready)

    def __iter__(self) -> Iterator[Item]:
        return self

    def __next__(self) -> Item:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or self._ended or self._closed)
            if self._ready and not self._closed:
                if len(self._ready) <= self._depth - self._batch + 1:
                    self._changed.notify_all()
                return self._ready.popleft()
        if self._error and not self._closed:
            raise self._error
        raise StopIteration

    def wait_until_full(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._ready) >= self._depth or self._ended)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        # A thread left inside OpenCV would abort the interpreter as it exits.
        self._thread.join()
