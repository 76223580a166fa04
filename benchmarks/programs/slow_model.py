"""Chat Completions, on a socket that it inherits: each answer is the question in capitals, after a wait."""

import asyncio
import json
import sys

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    question = json.loads(await Request(scope, receive).body())
    await asyncio.sleep(float(sys.argv[2]))
    message = {"role": "assistant", "content": question["messages"][-1]["content"].upper()}
    completion = {
        "model": question["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 3, "completion_tokens": 3},
    }
    await JSONResponse(completion)(scope, receive, send)


if __name__ == "__main__":
    uvicorn.run(app, fd=int(sys.argv[1]), log_level="warning", lifespan="off", proxy_headers=False)
