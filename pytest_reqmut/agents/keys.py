"""Which variables hold the key that `reqmut harden` itself uses."""

from __future__ import annotations

import os

KEY = "REQMUT_API_KEY"
"""For --base-url. A provider's own key is never sent to another address."""

_UNUSUAL = {
    "azure": ("AZURE_OPENAI_API_KEY",),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "cohere": ("CO_API_KEY",),
    "gateway": ("PYDANTIC_AI_GATEWAY_API_KEY", "PAIG_API_KEY"),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "heroku": ("HEROKU_INFERENCE_KEY",),
    "huggingface": ("HF_TOKEN",),
    "vercel": ("VERCEL_AI_GATEWAY_API_KEY",),
}
"""By provider. Every other one keeps its key in PROVIDER_API_KEY."""


def keys_in_use(model: str, base_url: str | None) -> set[str]:
    """Name the variables that are set, and that hold the key for this model."""
    if base_url:
        return {KEY} & set(os.environ)
    provider = model.replace("/", ":").replace("-", ":").partition(":")[0].lower()
    names = _UNUSUAL.get(provider, (f"{provider.upper()}_API_KEY",))
    return set(names) & set(os.environ)
