"""This module asks about many texts: in batches, several at once, and no further once the endpoint fails."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from multiprocessing import TimeoutError
from multiprocessing.pool import ThreadPool

from weaksup.errors import WeaksupError, quoted
from weaksup.llm.client import Client
from weaksup.llm.prompt import Answers, Prompt

TEXTS_PER_REQUEST = 20
CHARACTERS_PER_REQUEST = 2_000
CONCURRENT_REQUESTS = 4
# After so many useless replies in a row, more would only cost money.
MAX_USELESS_REPLIES = 3
MAX_ALL_UNALIGNED = 3


@dataclass(frozen=True)
class Usage:
    """This counts the texts that were sent, what became of them, and the tokens that they took."""

    texts: int = 0
    unaligned: int = 0
    unanswered: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def labelled(self) -> int:
        return self.texts - self.unaligned - self.unanswered

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens

    def tokens_for(self, texts: int) -> int:
        """Estimate the tokens that so many more texts would take."""
        return round(self.tokens * texts / max(1, self.texts))


def ask(client: Client, prompt: Prompt, texts: Sequence[str]) -> Iterator[tuple[Answers, Usage]]:
    """Yield each batch's answers as they arrive, and an empty result each second in between.

    After a failure, the requests under way are still awaited and yielded, as they are paid for. Then it is raised.
    """
    stopped, failures, useless = threading.Event(), list[WeaksupError](), 0

    def ask_batch(batch: Sequence[str]) -> tuple[Answers, Usage, str]:
        answers: Answers = {}
        usage, text = Usage(), ""
        while batch and not stopped.is_set():
            try:
                reply = client.ask(prompt.system, prompt.question(batch))
            except WeaksupError as error:
                failures.append(error)
                stopped.set()
                break
            # The last line of a reply that was cut short may lack only a tag, and would pass for whole.
            text = reply.text.rpartition("\n")[0] if reply.is_cut_short else reply.text
            new = prompt.read(text, batch)
            rest = [one for one in batch if one not in new]
            batch = rest if new and reply.is_cut_short else []
            unanswered, unaligned = len(rest) - len(batch), list(new.values()).count(None)
            usage += Usage(len(new) + unanswered, unaligned, unanswered, reply.prompt_tokens, reply.reply_tokens)
            answers |= new
        # A reply in which none of many lines aligns is nonsense, not an answer, and a later run may ask again.
        return answers if usage.labelled or len(answers) <= MAX_ALL_UNALIGNED else {}, usage, text

    # This pool's threads, unlike an executor's, do not keep a cancelled process waiting on a server that hangs.
    with ThreadPool(CONCURRENT_REQUESTS) as pool:
        results = pool.imap_unordered(ask_batch, list(_batches(texts)))
        try:
            while True:
                try:
                    answers, usage, text = results.next(timeout=1)
                except TimeoutError:
                    answers, usage = {}, Usage()
                except StopIteration:
                    break
                useless = 0 if usage.labelled else useless + bool(usage.texts)
                if useless == MAX_USELESS_REPLIES and not stopped.is_set():
                    failures.append(WeaksupError("The LLM gave no usable labels. It said: {text}", text=quoted(text)))
                    stopped.set()
                yield answers, usage
        finally:
            stopped.set()
    if failures:
        raise failures[0]


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for text in texts:
        if len(batch) == TEXTS_PER_REQUEST or (batch and sum(map(len, batch)) + len(text) > CHARACTERS_PER_REQUEST):
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch
