"""A language model as a proposer, through pydantic-ai."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pytest
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart
from pydantic_ai.models import Model, infer_model

from pytest_reqmut.agents.keys import KEY

_OVERFLOW = re.compile(r"exceed_context_size|context.{0,30}(overflow|length|window)", re.IGNORECASE)
"""As llama.cpp, LM Studio and vLLM say that a prompt is too long."""
_SMALLEST_CONTEXT = 1000
_LONGEST_TOKENS = 6
"""Characters. A task's tokens are shorter than this on average."""


@dataclass(frozen=True)
class Completion:
    """What a model said, and the tokens that went both ways."""

    text: str
    tokens: int
    cut_off: bool
    saw_a_part: bool = False
    """The server counted too few tokens to have read the whole task, so it cut the task short."""


class ChatModel:
    """A hosted model by `PROVIDER:NAME`, or one at an OpenAI-compatible address."""

    def __init__(self, name: str, base_url: str | None) -> None:
        self._name, self._base_url = name, base_url
        self._connect()  # so that a wrong name or a missing key is refused before any work

    def _connect(self) -> Model:
        try:
            if not self._base_url:
                return infer_model(self._name)
            return _at_address(self._name, self._base_url)
        except (exceptions.UserError, ImportError, ValueError) as error:
            raise pytest.UsageError(
                f"--model={self._name}: {error}\nGive PROVIDER:NAME, or a name and --base-url."
            ) from None

    def complete(self, turns: Sequence[str], max_tokens: int, seconds: float) -> Completion | None:
        """Ask the model.

        `turns` alternate, and the first is ours. None if they are too long for the model.

        The client library retries passing faults itself.
        """
        messages: list[ModelMessage] = [
            ModelResponse([TextPart(text)]) if number % 2 else ModelRequest.user_text_prompt(text)
            for number, text in enumerate(turns)
        ]

        async def request() -> ModelResponse:
            async with self._connect() as model:
                asked = model_request(model, messages, model_settings={"max_tokens": max_tokens})
                return await asyncio.wait_for(asked, seconds)

        try:
            response = asyncio.run(request())
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            too_long = isinstance(error, exceptions.ModelContextWindowExceededError)
            if too_long or _OVERFLOW.search(str(error)):
                return None
            raise pytest.UsageError(f"{_trouble(error)}: {str(error)[:500]}") from None
        except asyncio.TimeoutError:
            raise pytest.UsageError("the time is up (--max-seconds)") from None
        text = response.text or ""
        # A server that counts no tokens must not lift the cap on them.
        tokens = response.usage.total_tokens or sum(map(len, (*turns, text))) // 3
        read = response.usage.input_tokens
        saw_a_part = len(turns) == 1 and _SMALLEST_CONTEXT <= read < len(turns[0]) / _LONGEST_TOKENS
        return Completion(text, tokens, response.finish_reason == "length", saw_a_part)


def _at_address(name: str, base_url: str) -> Model:
    """Connect to an OpenAI-compatible server, with none of the settings for OpenAI's own."""
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    with pytest.MonkeyPatch.context() as patch:
        for variable in [name for name in os.environ if name.startswith("OPENAI_")]:
            patch.delenv(variable)
        provider = OpenAIProvider(base_url, os.environ.get(KEY) or "none")
    # Ollama and LM Studio heed only the older `max_tokens`.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    return OpenAIChatModel(name, provider=provider, profile=profile)


def _trouble(error: Exception) -> str:
    troubles = {
        exceptions.ModelRateLimitError: "the model's rate limit is reached",
        exceptions.ModelConnectionError: "the model's server cannot be reached",
        exceptions.ModelAuthenticationError: "the model's server refuses the key",
    }
    found = (text for kind, text in troubles.items() if isinstance(error, kind))
    return next(found, "the model gave no answer")
