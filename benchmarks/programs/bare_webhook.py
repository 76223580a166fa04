"""The webhook's work on uvicorn alone, with nothing stored."""

import json
import sys

import uvicorn
from starlette.types import Receive, Scope, Send


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    order = json.loads((await receive())["body"])
    body = json.dumps({"id": order["id"], "tier": "large" if order["amount"] > 100 else "small"}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), log_level="warning", lifespan="off", proxy_headers=False)
