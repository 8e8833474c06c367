"""The project's own generator, validator and judge."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from pytest_reqmut.propose.search.api import Api, resolve
from pytest_reqmut.propose.search.nodes import Node
from pytest_reqmut.propose.search.values import atom, describe

if TYPE_CHECKING:
    import pluggy

T = TypeVar("T")
MOST_GENERATED = 200


class HookFailed(BaseException):
    """Not an Exception, so that it is never taken for one that the code under test raised."""


class Hooks:
    def __init__(self, hook: pluggy.HookRelay, api: Api) -> None:
        self.api = api
        self._generate = hook.pytest_reqmut_generate_inputs
        self._validate = hook.pytest_reqmut_validate_input
        self._judge = hook.pytest_reqmut_judge_output
        self.generates = bool(self._generate.get_hookimpls())
        self.inspects = bool(self._validate.get_hookimpls() or self._judge.get_hookimpls())

    def arguments(
        self, call: Node, args: list[Any], kwargs: dict[str, Any]
    ) -> dict[str, Any] | None:
        """By parameter name, defaults included. None for a function that has no name."""
        if not call.head:
            return None
        parameters = self.api.parameters(call.head)
        defaults = {each.name: each.default for each in parameters if not each.required}
        return dict(zip((each.name for each in parameters), args, strict=False)) | {
            name: value
            for name, value in (defaults | kwargs).items()
            if name not in [each.name for each in parameters[: len(args)]]
        }

    def defaults(self, call: Node) -> Node | None:
        """The arguments that the call leaves out, as a dict; None if a test cannot write them."""
        given = {part.head for part in call.parts[1:]}
        pairs = []
        for each in self.api.parameters(call.head):
            if each.name not in given:
                if not (value := describe(each.default, self.api)):
                    return None
                pairs.append(Node("pair", "", (atom(each.name), value)))
        return Node("dict", "", tuple(pairs))

    def allow(self, key: str, arguments: dict[str, Any] | None) -> bool:
        if arguments is None:
            return True
        verdict = _call(
            self._validate, lambda hook: hook(function=resolve(key), arguments=arguments)
        )
        return verdict is None or bool(verdict)

    def judge(self, key: str, arguments: dict[str, Any] | None, expected: Any, actual: Any) -> bool:
        values = {"arguments": arguments, "expected": expected, "actual": actual}
        return bool(_call(self._judge, lambda hook: hook(function=resolve(key), **values)))

    def generate(self, key: str, observed: list[dict[str, Any]]) -> list[dict[str, Any]]:
        def offers(hook: pluggy.HookCaller) -> list[dict[str, Any]]:
            found = hook(function=resolve(key), observed=observed)
            return [dict(each) for offer in found for each in islice(offer, MOST_GENERATED)]

        return _call(self._generate, offers)


def _call(hook: pluggy.HookCaller, use: Callable[[pluggy.HookCaller], T]) -> T:
    try:
        return use(hook)
    except Exception as error:
        raise HookFailed(f"{hook.name} raised {error!r}") from None
