"""This module sends one request through the official client, which retries rate limits, time-outs and 5xx."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from weaksup.errors import WeaksupError
from weaksup.tokens import tokenize

if TYPE_CHECKING:
    import openai

TIMEOUT_SECONDS = 300.0
MAX_RETRIES = 4
# No tokenizer makes fewer tokens of a prompt than this share of ours.
MIN_TOKEN_SHARE = 0.6


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    model: str
    key: str = field(default="", repr=False)

    @property
    def host(self) -> str:
        """Return where texts go, without any password or token that the address holds."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class Reply(NamedTuple):
    """`text` is empty if the model refused. The counts are 0 if the server gave none."""

    text: str = ""
    is_cut_short: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0


class Client:
    """A client may be used by several threads at once."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai  # here, as it takes a second

        self._endpoint = endpoint
        self._options: dict[str, Any] = {"temperature": 0}
        # With no key, the client would send OPENAI_API_KEY to whatever server this is.
        self._client = openai.OpenAI(
            base_url=endpoint.url, api_key=endpoint.key or "none", timeout=TIMEOUT_SECONDS, max_retries=MAX_RETRIES
        )

    def ask(self, system: str, question: str) -> Reply:
        """Return the reply, or raise a `WeaksupError` if further requests would fail too."""
        import openai

        messages: Any = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        options = self._options
        try:
            response = self._client.chat.completions.create(model=self._endpoint.model, messages=messages, **options)
        except openai.APIError as error:
            if isinstance(error, openai.BadRequestError) and options and "temperature" in error.message:
                self._options = {}  # reasoning models refuse it
                return self.ask(system, question)
            if error.code == "content_filter":
                return Reply()
            raise self._explained(error) from None
        reply = _as_reply(response)
        if 0 < reply.prompt_tokens < MIN_TOKEN_SHARE * len(tokenize(system + question)):
            raise WeaksupError(
                "The server read only {count:,} tokens of the prompt, and cut the rest. Give it a longer context "
                "(in Ollama, OLLAMA_CONTEXT_LENGTH).",
                count=reply.prompt_tokens,
            )
        return reply

    def _explained(self, error: "openai.APIError") -> WeaksupError:
        import openai

        host = self._endpoint.host
        if isinstance(error, openai.APITimeoutError):
            return WeaksupError("{host} did not answer in time.", host=host)
        if not isinstance(error, openai.APIStatusError):
            return WeaksupError("{host} cannot be reached, or is no chat endpoint. Check WEAKSUP_LLM_URL.", host=host)
        if error.status_code in (401, 403):  # servers quote the key, whole or in part, so their words are left out
            return WeaksupError("{host} refused the key. Check WEAKSUP_LLM_KEY.", host=host)
        cause = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)
        cause = cause.replace(self._endpoint.key, "…") if self._endpoint.key else cause
        cause = "".join(filter(str.isprintable, " ".join(cause.split())))[:300]
        return WeaksupError("{host} answered {status}: {cause}", host=host, status=error.status_code, cause=cause)


def _as_reply(response: Any) -> Reply:
    """Read a response that the client has not validated, and that may have any shape."""
    text, is_cut_short, counts = "", False, (0, 0)
    with suppress(AttributeError, LookupError, TypeError):
        choice = response.choices[0]
        text, is_cut_short = choice.message.content, choice.finish_reason == "length"
    with suppress(AttributeError, TypeError, ValueError):
        counts = int(response.usage.prompt_tokens), int(response.usage.completion_tokens)
    return Reply(text if isinstance(text, str) else "", is_cut_short, *counts)
