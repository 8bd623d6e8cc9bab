"""A judge on loopback that takes a fixed time, and so little CPU that it never is what a benchmark measures."""

import asyncio
import json
import re
import socket
import threading
from contextlib import suppress

from tests.judge import verdict

CHOICE = {"index": 0, "message": {"role": "assistant", "content": verdict()}, "finish_reason": "stop"}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
COMPLETION = {"id": "1", "object": "chat.completion", "created": 0, "model": "judge", "choices": [CHOICE]}
BODY = json.dumps(COMPLETION | {"usage": USAGE}).encode()
REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY)


class Endpoint:
    """It serves until this process ends."""

    def __init__(self, latency: float) -> None:
        self.latency, self.calls, self.last_request = latency, 0, b""
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        threading.Thread(target=asyncio.run, args=[self._serve(listener)], daemon=True).start()

    async def _serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(self._answer, sock=listener, backlog=1024)
        await server.serve_forever()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                self.last_request = await reader.readexactly(int(length[1]))
                self.calls += 1
                await asyncio.sleep(self.latency)
                writer.write(REPLY)
        writer.close()
