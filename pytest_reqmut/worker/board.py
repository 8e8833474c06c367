"""A few numbers shared by all of a worker's processes, which outlive a crash of any of them."""

import mmap
import os

_SLOTS = range(10)
STEP, TEST, BUDGET_MS, LOADED, SHARED, DONE, RUNNER, INNER_HOST, HOST, OWED = _SLOTS
"""STEP changes whenever the clock should start again. RUNNER and the hosts are process groups. OWED
is set while the main process waits for a reply."""

_SIZE = 8 * len(_SLOTS)


class Board:
    def __init__(self, folder: str) -> None:
        descriptor = os.open(os.path.join(folder, "board"), os.O_RDWR | os.O_CREAT)
        try:
            if os.fstat(descriptor).st_size < _SIZE:
                os.write(descriptor, bytes(_SIZE))
            self.slots = memoryview(mmap.mmap(descriptor, _SIZE)).cast("q")
        finally:
            os.close(descriptor)

    def begin(self, test: int, seconds: float | None) -> None:
        slots = self.slots
        slots[STEP] += 1
        slots[TEST] = test
        slots[BUDGET_MS] = 0 if seconds is None else int(seconds * 1000) + 1
