"""Runs statements under the search's guard, which cannot be taken out of a process again."""

import json
import socket
import sys
from pathlib import Path

from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.search.api import Api, Project
from pytest_reqmut.search.guard import Guard, Refused


def main(statements):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connection = socket.create_connection(server.getsockname())
        variables = {"folder": Path.cwd(), "connection": connection}
        guard = Guard(Api(Project(frozenset(), TestCode(()), ()), lambda filename: None))
        found = dict.fromkeys(statements, "allowed")
        for statement in statements:
            try:
                with guard.watch():
                    exec(compile(statement, "<step>", "exec"), variables)
            except (Refused, OSError) as error:
                found[statement] = str(error) if isinstance(error, Refused) else "cut off"
        connection.close()
        return {"outcomes": found, "received": server.accept()[0].recv(100).decode()}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1:])), file=sys.__stdout__)
