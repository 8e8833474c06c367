"""Analyses files for the main process, which so needs no libcst. It ends when its input closes."""

import os
import sys


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    import gc
    import queue
    import threading
    from contextlib import suppress
    from typing import Any

    from pytest_reqmut import mutate  # noqa: F401  (before the thread that unpickles its classes)
    from pytest_reqmut.worker.wire import receive, send

    gc.disable()
    output = os.dup(1)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    # The main process writes and reads only now and then, and neither side may wait for the other.
    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                requests.put(receive(0))
        os._exit(0)

    def answer() -> None:
        with suppress(Exception):
            while True:
                send(output, replies.get())
        os._exit(1)

    for work in (listen, answer):
        threading.Thread(target=work, daemon=True).start()

    from pytest_reqmut.mutate.generate import analyse_file

    gc.freeze()
    while True:
        replies.put(analyse_file(*requests.get()))
        gc.collect()


if __name__ == "__main__":
    main()
