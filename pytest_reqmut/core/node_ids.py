"""The parts of a test's ID, which pytest calls a node ID: `tests/test_a.py::TestB::test_c[1-2]`."""


def file_of(test: str) -> str:
    """Give the path of the file from which pytest collected the test: `tests/test_a.py`."""
    return test.partition("::")[0]


def name_of(test: str) -> str:
    """Give all that follows the path: `TestB::test_c[1-2]`. It is empty if the ID is a file's."""
    return test.partition("::")[2]


def function_of(test: str) -> str:
    """Give the test's function with its classes, and without parameters: `TestB::test_c`."""
    return name_of(test).partition("[")[0]


def without_parameters(test: str) -> str:
    """Give the ID that all cases of a parametrized test share: `tests/test_a.py::TestB::test_c`."""
    function = function_of(test)
    return f"{file_of(test)}::{function}" if function else test
