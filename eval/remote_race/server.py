"""A simulated model behind a fixed latency, which answers each contender in its own format.

Usage: server.py WORKLOAD. It runs in the peers' Python, prints its port, and serves until ended.
`POST /tally` returns what has been asked since the last tally.
"""

import asyncio
import json
import re
import socket
import sys
from functools import cache
from pathlib import Path
from typing import Any

import litellm  # type: ignore[import-not-found]  # Points tiktoken at its bundled vocabularies.
import tiktoken  # type: ignore[import-not-found]
from aiohttp import web

_TOKENS_AROUND_A_TURN = 4


class Simulator:
    def __init__(self, workload: dict[str, Any]) -> None:
        self._workload = workload
        self._places = asyncio.Semaphore(workload["in_flight"])
        self._exchanges: list[tuple[list[str], str]] = []

    async def complete(self, request: web.Request) -> web.Response:
        body = await request.json()
        async with self._places:
            await asyncio.sleep(self._workload["latency"])
        turns = [_text(turn["content"]) for turn in body["messages"]]
        content = self._answer(turns)
        if schema := body.get("response_format", {}).get("json_schema"):
            turns.append(json.dumps(schema["schema"], separators=(",", ":")))  # It is billed too.
        self._exchanges.append((turns, content))
        read, written = sum(map(len, turns)) // 4, len(content) // 4
        reply = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [
                {
                    "index": 0,
                    "finish_reason": "stop",
                    "message": {"role": "assistant", "content": content},
                    "logprobs": None,
                }
            ],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
        text = json.dumps(reply)
        if body.get("logprobs"):
            tokens = ",".join(map(_logprob_entry, re.findall(r"\d+| \w+|\n", content)))
            text = text.replace('"logprobs": null', f'"logprobs": {{"content": [{tokens}]}}')
        return web.Response(text=text, content_type="application/json")

    async def tally(self, _: web.Request) -> web.Response:
        """Count tokens only now, so that counting takes no processor from a timed run."""
        exchanges, self._exchanges = self._exchanges, []
        turns = [turn for turns, _ in exchanges for turn in turns]
        return web.json_response(
            {
                "requests": len(exchanges),
                "input_tokens": sum(_tokens(turn) + _TOKENS_AROUND_A_TURN for turn in turns),
                "output_tokens": sum(_tokens(content) for _, content in exchanges),
            }
        )

    def _answer(self, turns: list[str]) -> str:
        (number,) = re.findall(r"\(post (\d+)\)", turns[-1])
        row = self._workload["rows"][int(number)]
        truth = dict(zip(self._workload["clauses"], row["leaves"], strict=True))
        if turns[0].startswith("Judge each statement"):
            by_clause = {self._workload["clauses"][name]: value for name, value in truth.items()}
            asked = re.findall(r"^(\d+)\. (.*)$", turns[0], re.MULTILINE)
            return "\n".join(f"{n} {'yes' if by_clause[clause] else 'no'}" for n, clause in asked)
        if "Respond with a JSON object" in turns[-1]:
            return json.dumps(truth, separators=(",", ":"))
        return "\n".join(f"<{name}>\n{value}\n</{name}>" for name, value in truth.items())


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


@cache
def _tokens(text: str) -> int:
    return len(tiktoken.get_encoding("o200k_base").encode(text))


@cache
def _logprob_entry(token: str) -> str:
    """A token with five alternatives, as bulky to send and to read as OpenAI's."""
    rivals = [token, " no" if token == " yes" else " yes", ".", ":", " maybe"]
    top = [
        {"token": rival, "logprob": -0.0123456 - 5.4321 * rank, "bytes": list(rival.encode())}
        for rank, rival in enumerate(rivals)
    ]
    return json.dumps({**top[0], "top_logprobs": top})


def main() -> None:
    litellm.token_counter(text="")
    simulator = Simulator(json.loads(Path(sys.argv[1]).read_text()))
    app = web.Application()
    app.router.add_post("/v1/chat/completions", simulator.complete)
    app.router.add_post("/tally", simulator.tally)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    main()
