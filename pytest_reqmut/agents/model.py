"""A language model as a proposer, through pydantic-ai."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass

import pytest
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart
from pydantic_ai.models import Model, infer_model

KEY = "REQMUT_API_KEY"
"""For --base-url. A provider's own key is never sent to another address."""


@dataclass(frozen=True)
class Completion:
    """What a model said, and the tokens that went both ways."""

    text: str
    tokens: int
    cut_off: bool


class ChatModel:
    """A hosted model by `PROVIDER:NAME`, or one at an OpenAI-compatible address."""

    def __init__(self, name: str, base_url: str | None) -> None:
        self._name, self._base_url = name, base_url
        self._connect()  # so that a wrong name or a missing key is refused before any work

    def _connect(self) -> Model:
        try:
            if not self._base_url:
                return infer_model(self._name)
            from pydantic_ai.models.openai import OpenAIChatModel
            from pydantic_ai.providers.openai import OpenAIProvider

            provider = OpenAIProvider(self._base_url, os.environ.get(KEY) or "none")
            return OpenAIChatModel(self._name, provider=provider)
        except (exceptions.UserError, ImportError, ValueError) as error:
            raise pytest.UsageError(
                f"--model={self._name}: {error}\nGive PROVIDER:NAME, or a name and --base-url."
            ) from None

    def complete(self, turns: Sequence[str], max_tokens: int, seconds: float) -> Completion | None:
        """`turns` alternate, and the first is ours. None if they are too long for the model.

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
            if too_long or "exceed_context_size_error" in str(error):  # as llama.cpp says it
                return None
            raise pytest.UsageError(f"{_trouble(error)}: {str(error)[:500]}") from None
        except asyncio.TimeoutError:
            raise pytest.UsageError("the time is up (--max-seconds)") from None
        text = response.text or ""
        # A server that counts no tokens must not lift the cap on them.
        tokens = response.usage.total_tokens or sum(map(len, (*turns, text))) // 3
        return Completion(text, tokens, response.finish_reason == "length")


def _trouble(error: Exception) -> str:
    troubles = {
        exceptions.ModelRateLimitError: "the model's rate limit is reached",
        exceptions.ModelConnectionError: "the model's server cannot be reached",
        exceptions.ModelAuthenticationError: "the model's server refuses the key",
    }
    found = (text for kind, text in troubles.items() if isinstance(error, kind))
    return next(found, "the model gave no answer")
