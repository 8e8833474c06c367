import sys


def count_lines(function):
    seen = []

    def tracer(frame, event, arg):
        if event == "line":
            seen.append(1)
        return tracer

    old = sys.gettrace()
    sys.settrace(tracer)
    try:
        function()
    finally:
        sys.settrace(old)
    return len(seen) * 10


def double(x):
    return x * 2
