"""The same calls in a loop written by hand, with nothing stored."""

import asyncio
import json
import os
import sys

import aiohttp

from benchmarks.programs.stopwatch import stopwatch


async def answer_all(rows: list[dict[str, str]], at_once: int) -> None:
    url, unasked = f"{os.environ['OPENAI_BASE_URL']}/chat/completions", iter(rows)

    async def caller(http: aiohttp.ClientSession) -> None:
        for row in unasked:
            question = {"model": "shouter", "messages": [{"role": "user", "content": row["text"]}]}
            async with http.post(url, json=question) as reply:
                row["answer"] = (await reply.json())["choices"][0]["message"]["content"]

    async with aiohttp.ClientSession(raise_for_status=True) as http:
        await asyncio.gather(*(caller(http) for _ in range(at_once)))


if __name__ == "__main__":
    rows = json.loads(sys.argv[2])["rows"]
    with stopwatch() as printed:
        asyncio.run(answer_all(rows, int(sys.argv[1])))
        printed["output"] = rows
