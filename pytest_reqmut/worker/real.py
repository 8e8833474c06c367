"""The system's own clock, files and processes, as they were before any test patched them.

freezegun and pyfakefs also replace every module's references to these, but not an object's.
"""

import os
import time


class _Real:
    def __init__(self) -> None:
        self.clock, self.cpu_clock = time.perf_counter, time.thread_time
        self.open, self.read, self.write, self.close = os.open, os.read, os.write, os.close
        self.listdir, self.lseek, self.getcwd = os.listdir, os.lseek, os.getcwd
        self.realpath, self.abspath, self.isdir = os.path.realpath, os.path.abspath, os.path.isdir
        self.stat, self.fstat = os.stat, os.fstat
        self.getpid, self.exit, self.environ = os.getpid, os._exit, os.environ
        if hasattr(os, "fork"):
            self.fork, self.waitpid, self.setpgid = os.fork, os.waitpid, os.setpgid


real = _Real()

identity = object.__hash__
"""Tells objects apart as `id` does, but raises no audit event, which every hook would be shown."""
