"""What each kind of task asks for. Above a file's `---` is the method, and below it the rules."""

from importlib.resources import files


def instructions(kind: str, *, method_only: bool = False) -> str:
    method, _, rules = (files(__name__) / f"{kind}.md").read_text("utf-8").partition("\n---\n")
    return method if method_only else f"{method}\n\n{rules.strip()}"
