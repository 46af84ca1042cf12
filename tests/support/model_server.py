"""A scripted model that speaks Anthropic Messages, OpenAI Responses, Chat Completions and Gemini, as event streams.

It shows that an agent CLI is wired up rightly. It says nothing about how a real model judges.
"""

import itertools
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

FRESH_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 70, 30, 11  # reported for every turn
_serial = itertools.count(1)


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Use:
    """Calls a tool. Text in place of a dict is the input of a free-form tool, which only Responses has."""

    tool: str
    arguments: dict | str


@dataclass(frozen=True)
class Refuse:
    status: int


@dataclass(frozen=True)
class Hang:
    """Sends nothing until the server is closed."""


@dataclass(frozen=True)
class Asked:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """All that the model would see."""
        return json.dumps(self.body, ensure_ascii=False)


def _messages(step, model):
    if isinstance(step, Use):
        block = {"type": "tool_use", "id": f"toolu_{next(_serial)}", "name": step.tool, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}, "end_turn"
    usage = {"input_tokens": FRESH_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": 0}
    message = {"id": f"msg_{next(_serial)}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _response_item(step):
    item = {"id": f"item_{next(_serial)}", "status": "completed"}
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        return item | {"type": "message", "role": "assistant", "content": content}
    item |= {"call_id": f"call_{next(_serial)}", "name": step.tool}
    if isinstance(step.arguments, str):
        return item | {"type": "custom_tool_call", "input": step.arguments}
    return item | {"type": "function_call", "arguments": json.dumps(step.arguments)}


def _responses(step, model):
    response = {"id": f"resp_{next(_serial)}", "created_at": 0, "model": model}
    item = _response_item(step)
    usage = {
        "input_tokens": FRESH_TOKENS + CACHED_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": FRESH_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS,
    }
    yield {"type": "response.created", "response": response}
    if isinstance(step, Say):
        yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}}
        yield {"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "delta": step.text}
    else:
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _completions(step, model):
    if isinstance(step, Use):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{next(_serial)}", "type": "function", "function": function}
        delta, stop = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, stop = {"content": step.text}, "stop"
    chunk = {"id": f"chat_{next(_serial)}", "object": "chat.completion.chunk", "created": 0, "model": model}
    usage = {
        "prompt_tokens": FRESH_TOKENS + CACHED_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
    }
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}


def _contents(step, _):
    part = (
        {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Use) else {"text": step.text}
    )
    yield {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": FRESH_TOKENS + CACHED_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
        },
    }


GEMINI_MODEL, OTHER_GEMINI_MODEL = "scripted-model", "other-model"
_FORMATS = {
    "/v1/messages": _messages,
    "/v1/responses": _responses,
    "/v1/chat/completions": _completions,
    f"/v1beta/models/{GEMINI_MODEL}:streamGenerateContent": _contents,
    f"/v1beta/models/{OTHER_GEMINI_MODEL}:streamGenerateContent": _contents,
}
_ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._refuse(404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        if path not in _FORMATS:
            return self._refuse(404)
        asked = Asked(path, {name.lower(): value for name, value in self.headers.items()}, json.loads(body))
        step = self.server.next_step(asked)
        if isinstance(step, Hang):
            return self.server.closing.wait()
        if isinstance(step, Refuse):
            return self._refuse(step.status)
        return self._stream(_FORMATS[path](step, asked.body.get("model")), done=path.endswith("completions"))

    def _stream(self, events, done):
        frames = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        self._send(200, "text/event-stream", "".join(frames) + ("data: [DONE]\n\n" if done else ""))

    def _refuse(self, status):
        error = {"type": _ERRORS.get(status, "api_error"), "code": status, "message": "The script says no"}
        self._send(status, "application/json", json.dumps({"type": "error", "error": error}))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        if status == 429 or status >= 500:
            # Each CLI heeds one of these, which spares the tests minutes of its own backoff.
            self.send_header("Retry-After-Ms", "10")
            self.send_header("X-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """Keeps the access log out of the test output."""


class ModelServer(ThreadingHTTPServer):
    """Serves on a socket that already listens, which may belong to another network namespace."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.requests = []
        self.closing = threading.Event()
        self._steps = [Refuse(400)]
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def play(self, *steps):
        """One step for each request, and the last for all that follow. A function is given the request."""
        self._steps = list(steps)

    def next_step(self, asked):
        with self._lock:
            self.requests.append(asked)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        return step(asked) if callable(step) else step

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
