"""Takes the items of a feed to the job's source, when that asks for them."""

import contextvars
import threading
from collections.abc import Iterator
from queue import SimpleQueue

from ._source import FeedItem, FeedState


class Feeder:
    """The feed runs ahead of the results, so its exception waits in `error` for the events before
    it. The feed is asked for an item only when the last has been copied, so it may reuse arrays."""

    def __init__(
        self, feed: Iterator[FeedItem], answers: SimpleQueue[FeedItem | FeedState]
    ) -> None:
        self._feed, self._answers = feed, answers
        self.error: BaseException | None = None

    def answer(self, caught: type[BaseException] = Exception) -> None:
        try:
            self._answers.put(next(self._feed, FeedState.END))
        except caught as error:
            self.error = error
            self._answers.put(FeedState.FAILED)

    def serve(self, requests: SimpleQueue[FeedState]) -> None:
        """Answers on a thread of its own, so that a feed which pauses holds up no result."""

        def answer_all() -> None:
            while requests.get() is FeedState.MORE:
                self.answer(BaseException)

        run = contextvars.copy_context().run
        threading.Thread(target=run, args=(answer_all,), name="sagitta-feed", daemon=True).start()
