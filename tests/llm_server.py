"""A stand-in for an OpenAI-compatible endpoint. It replays recorded labels, and misbehaves on request.

python -m tests.llm_server LABELS.jsonl serves a file of records until it is stopped.
"""

import json
import re
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from weaksup import formats
from weaksup.llm.prompt import marked_up
from weaksup.spans import Record


class LlmServer(ThreadingHTTPServer):
    """Each request takes the next of `faults`, which name methods of the handler, and then `default`."""

    def __init__(self, records):
        super().__init__(("127.0.0.1", 0), Handler)
        self.lines = {marked_up(Record(record.text)): marked_up(record) for record in records}
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.faults, self.default, self.requests = [], "replay", []
        self.lock, self.released = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()

    def asked(self, *, answered=False):
        return [text for one in self.requests for text in one["texts"] if not answered or one["how"] == "replay"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, question = (message["content"] for message in self.body["messages"])
        self.texts = [re.sub(r"^\d+\. | \|\| .*", "", line) for line in question.split("\n")]
        self.lines = [f"{at}. {self.server.lines.get(text, text)}" for at, text in enumerate(self.texts, 1)]
        self.prompt_tokens = len(system + question) // 2
        with self.server.lock:
            how = self.server.faults.pop(0) if self.server.faults else self.server.default
            seen = {"system": system, "question": question, "key": self.headers["Authorization"]}
            self.server.requests.append(seen | {"texts": self.texts, "how": how})
        with suppress(ConnectionError):
            getattr(self, how)()

    def replay(self):
        self.say("\n".join(self.lines))

    def refuse(self):
        self.say(None, refusal="I cannot help with that.")

    def filter(self):
        self.fail(400, "The prompt was filtered.", "content_filter")

    def nonsense(self):
        self.say("\n".join(f"{at}. As a language model, I love {{puppies|dish}}!" for at in range(1, 30)))

    def misquote(self):
        self.say("\n".join(["1. something else entirely", *self.lines[1:]]))

    def truncate(self):
        half = len(self.lines) // 2
        self.say("\n".join([*self.lines[:half], f"{half + 1}. {self.texts[half]}"]), finish_reason="length")

    def cut_prompt(self):
        self.prompt_tokens = 50
        self.replay()

    def reason(self):
        if "temperature" in self.body:
            return self.fail(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return self.say("<think>\n1. {hmm|dish}\n</think>\n" + "\n".join(self.lines))

    def hang(self):
        self.server.released.wait()

    def limit(self):
        self.fail(429, "Rate limit reached.", "rate_limit_exceeded")

    def quota(self):
        self.fail(429, f"The key {self.headers['Authorization']} has exceeded its quota.", "insufficient_quota")

    def wrong_key(self):
        self.fail(401, f"Incorrect API key: {self.headers['Authorization'][:-3]}***", "invalid_api_key")

    def crash(self):
        self.fail(503, "Overloaded.")

    def web_page(self):
        self.send(200, "<html>Welcome</html>", "text/html")

    def odd_json(self):
        self.send(200, json.dumps({"choices": [{"message": {"content": 5}}], "usage": {"prompt_tokens": "many"}}))

    def say(self, content, finish_reason="stop", **message):
        choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
        usage = {"prompt_tokens": self.prompt_tokens, "completion_tokens": len(content or "") // 2}
        self.send(200, json.dumps({"choices": [choice], "usage": usage}))

    def fail(self, status, message, code=None):
        self.send(status, json.dumps({"error": {"message": message, "code": code}}))

    def send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Retry-After-Ms", "5")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    with LlmServer(formats.read_gold(sys.argv[1])) as server:
        print(server.url, flush=True)
        server.released.wait()
