"""The webhook as a DBOS workflow of one step, behind FastAPI. The branch is plain code, which DBOS does not store."""

import os
import sys
from typing import Any

import uvicorn
from dbos import DBOS
from fastapi import FastAPI

from benchmarks.programs.dbos_steps import launch

app = FastAPI()


@DBOS.step()
def label(order: dict[str, Any]) -> dict[str, Any]:
    return {"id": order["id"], "tier": "large"}


@app.post("/hooks/orders")
@DBOS.workflow()
def take_order(order: dict[str, Any]) -> Any:
    return label(order) if order["amount"] > 100 else None


if __name__ == "__main__":
    launch(os.environ["DATABASE_URL"])
    uvicorn.run(app, port=int(sys.argv[1]), log_level="warning", proxy_headers=False)
