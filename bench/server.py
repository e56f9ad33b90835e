"""A server that knows when it really got each request and sent each delta. Times are the machine's monotonic clock."""

import asyncio
import gc
import json
import re
import sys
from time import perf_counter

import uvloop

settings = {"ttft": 0.2, "gap": 0.01, "deltas": 300}
streams = []


def event(**fields):
    data = (
        b"data: %b\n\n"
        % json.dumps({"id": "b", "object": "chat.completion.chunk", "created": 1, "model": "bench"} | fields).encode()
    )
    return b"%x\r\n%b\r\n" % (len(data), data)


DELTA = event(choices=[{"index": 0, "delta": {"content": " word"}, "finish_reason": None}])
ROLE = event(choices=[{"index": 0, "delta": {"role": "assistant", "content": " word"}, "finish_reason": None}])
FINISH = event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}])


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.request, self.stream = transport, b"", None

    def data_received(self, data):
        now = perf_counter()
        self.request += data
        head, found, body = self.request.partition(b"\r\n\r\n")
        length = re.search(rb"content-length: *(\d+)", head, re.I)
        if not found or len(body) < int(length[1] if length else 0):
            return
        self.request = b""
        if head.startswith(b"POST /v1/chat/completions"):
            self.stream = {"arrived": now, "body": body, "sent": [], "closed": None}
            streams.append(self.stream)
            self.after(now + settings["ttft"] / 2, self.send_head)  # later, so that no write delays another's stamp
            self.after(now + settings["ttft"], self.send_delta)
        else:
            self.page(head.split()[1].decode(), body)

    def after(self, moment, step):
        asyncio.get_running_loop().call_later(max(0, moment - perf_counter()), step)

    def send_head(self):
        if self.transport.is_closing():
            return
        self.transport.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        )

    def send_delta(self):
        if self.transport.is_closing():
            return None
        sent = self.stream["sent"]
        sent.append(perf_counter())
        self.transport.write(DELTA if len(sent) > 1 else ROLE)
        if len(sent) < settings["deltas"]:
            return self.after(self.stream["arrived"] + settings["ttft"] + len(sent) * settings["gap"], self.send_delta)
        usage = {"prompt_tokens": 20, "completion_tokens": len(sent), "total_tokens": 20 + len(sent)}
        self.transport.write(FINISH + event(choices=[], usage=usage) + b"e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n")

    def eof_received(self):
        self.connection_lost(None)

    def connection_lost(self, error):
        if self.stream:
            self.stream["closed"] = self.stream["closed"] or perf_counter()

    def page(self, path, body):
        reply = {"/v1/models": {"data": [{"id": "bench"}]}, "/health": {}}.get(path)
        if path == "/truth":  # hands over what it saw, and takes the settings for the next run
            reply = [stream | {"body": stream["body"].decode()} for stream in streams]
            streams.clear()
            settings.update(json.loads(body))
        text = json.dumps(reply).encode()
        status = b"404 Not Found" if reply is None else b"200 OK"
        self.transport.write(
            b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (status, len(text), text)
        )


async def main():
    gc.disable()
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    uvloop.run(main())
