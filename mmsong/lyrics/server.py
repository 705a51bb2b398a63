"""A chat model on an OpenAI-compatible server, such as Ollama, llama.cpp, vLLM or a hosted one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from mmsong.errors import MmsongError

KEY_VARIABLE = "MMSONG_LM_KEY"
_LONGEST_REPLY = 8192
"""In tokens. It leaves a reasoning model room to think, and stops a small one that repeats itself."""


def is_url(name: object) -> bool:
    """Tell whether a language model's name is a server's address, and not a folder or a hub id."""
    return isinstance(name, str) and bool(re.match(r"https?://", name, re.IGNORECASE))


class ChatServer:
    """Asks one model on one server. `model` may be left out if the server has only one.

    The key comes from `MMSONG_LM_KEY`. `OPENAI_API_KEY` is sent to api.openai.com alone. The client retries a time-out,
    a rate limit or a server error up to `retries` times, and `timeout` is the seconds that it waits for each reply.
    """

    def __init__(self, url: str, model: str | None = None, *, timeout: float = 300, retries: int = 2) -> None:
        try:
            parts = urlsplit(url)
            plain = is_url(url) and parts.hostname and parts.port != 0 and not ("@" in url or parts.query)
        except ValueError:
            plain = False
        if not plain:  # The address is not shown, since it may hold a key.
            raise MmsongError(
                "`lm=` must be a plain address, such as http://localhost:11434/v1, with no password or query in it. "
                f"A key goes in the environment variable {KEY_VARIABLE}."
            )
        self.url = url.rstrip("/").removesuffix("/chat/completions")
        self.timeout, self.retries, self._model, self._host = timeout, retries, model, parts.hostname
        self._official = (parts.scheme, self._host) == ("https", "api.openai.com")
        self._key = (os.getenv(KEY_VARIABLE) or self._official * os.getenv("OPENAI_API_KEY", "")).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise MmsongError(f"the key has a character that no key has. Set {KEY_VARIABLE} to the key alone.")
        self._takes_extras = True

    @cached_property
    def model(self) -> str:
        """The name of the model that is asked."""
        if self._model:
            return self._model
        with self._explained():
            names = [str(model.id) for model in self._client.models.list()]
        if len(names) != 1:
            raise self._error(f"it has {len(names)} models ({', '.join(names[:8])}). Name one with `lm_model=`")
        return names[0]

    def ask(self, system: str, prompt: str, *, seed: int, **sampling: float) -> str:
        """Return the model's reply, without its reasoning. A reply that was cut short loses its last line."""
        from openai import BadRequestError, UnprocessableEntityError

        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        request = {"model": self.model, "messages": messages, **sampling}
        extras = {"seed": seed % 2**31, "max_completion_tokens": _LONGEST_REPLY} if self._takes_extras else {}
        with self._explained():
            try:
                choice = self._client.chat.completions.create(**request, **extras).choices[0]
            except (BadRequestError, UnprocessableEntityError):  # Some servers refuse a seed, or so long a reply.
                choice = self._client.chat.completions.create(**request).choices[0]
                self._takes_extras = False
            refusal, text = getattr(choice.message, "refusal", None), choice.message.content or ""
            text = re.sub(r"(?s)^.*</think>|<think>.*", "", text)
        if refusal or choice.finish_reason == "content_filter":
            raise self._error(f"{self.model} refused ({self.quote(refusal or 'its content filter')}). Change `about=`")
        return self._hide_key(text.rpartition("\n")[0] if choice.finish_reason == "length" else text)

    def quote(self, text: object) -> str:
        """Shorten the server's words for a message, and take the key out of them."""
        return " ".join(self._hide_key(str(text)).split())[:200].rstrip(".")

    @cached_property
    def _client(self) -> Any:
        import openai

        local = self._host in ("localhost", "127.0.0.1", "::1")
        private: Any = dict.fromkeys(() if self._official else ("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
        return openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",
            timeout=openai.Timeout(self.timeout, connect=5),
            max_retries=self.retries,
            default_headers=private,
            # Words meant for this machine must not go to a proxy, and no words may follow a redirect.
            http_client=openai.DefaultHttpxClient(trust_env=not local, follow_redirects=False),
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the client's errors into ours. They are not chained, since a server can echo the key in them."""
        import openai

        try:
            yield
        except openai.APITimeoutError:
            cause = f"it did not answer in {self.timeout:g} seconds. Check the server, or use a smaller model"
            raise self._error(cause) from None
        except openai.APIConnectionError:
            raise self._error("it cannot be reached. Check the address, and that the server is running") from None
        except openai.APIStatusError as error:
            cures = {
                **dict.fromkeys((401, 403), f"Set {KEY_VARIABLE} to a key that it accepts"),
                404: "Check `lm_model=`, and the address, which usually ends in /v1",
                429: "That is its rate limit or your quota: try again later",
            }
            said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
            cure = cures.get(error.status_code, "Check the address and the server's log")
            raise self._error(f"it answered {error.status_code} ({self.quote(said or 'no reason')}). {cure}") from None
        except (openai.APIError, ValueError, TypeError, AttributeError, LookupError):
            raise self._error(
                "its reply is not in OpenAI's format. Check the address, which usually ends in /v1"
            ) from None

    def _hide_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) > 7 else text  # A shorter one is a placeholder.

    def _error(self, cause: str) -> MmsongError:
        return MmsongError(f"{self.url}: {cause}.")


def server_of(lm: object, lm_model: str | None) -> ChatServer | None:
    """Return the server that a writer's `lm` and `lm_model` name, or None if `lm` is not one."""
    if is_url(lm):
        return ChatServer(str(lm), lm_model)
    if lm_model or re.match(r"[\w.-]+:\d+(/|$)", str(lm)):
        raise MmsongError("for a server's model, give `lm=` as a whole URL, such as http://localhost:11434/v1.")
    return lm if isinstance(lm, ChatServer) else None
