"""Run a command, and end it when standard input closes, as it does when the parent is killed."""

import os
import subprocess
import sys
import threading

GRACE_SECONDS = 5


def end_with_parent(child: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    child.terminate()
    try:
        child.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()


if __name__ == "__main__":
    command = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=end_with_parent, args=[command], daemon=True).start()
    sys.exit(command.wait())
