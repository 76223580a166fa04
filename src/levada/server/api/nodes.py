"""The nodes that served flows can use, and the settings that a node makes for its inputs."""

from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import msgspec

from levada.data.columns import MAX_COLUMNS
from levada.flow.catalog import Catalog, every_node
from levada.node import docs
from levada.problems import Failure, suggest
from levada.server.api.flows import find_flow
from levada.server.api.routes import Routes, not_found, unfit
from levada.server.api.steps import given_to
from levada.server.replies import Refusal
from levada.server.service import Service

if TYPE_CHECKING:
    import pyarrow as pa

routes = Routes()


class GivenColumn(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    type: Annotated[str, msgspec.Meta(max_length=100_000, description="As a step's details have it, such as BIGINT.")]
    metadata: dict[str, str] = {}


class Configuring(msgspec.Struct, forbid_unknown_fields=True):
    flow: Annotated[str, msgspec.Meta(description="The name of the flow whose packages are looked in.")]
    config: dict[str, Any] = {}
    columns: dict[str, Annotated[list[GivenColumn], msgspec.Meta(max_length=MAX_COLUMNS)]] | None = None
    run: Annotated[str | None, msgspec.Meta(description="With `step`, in place of `columns`.")] = None
    step: str | None = None


class Configured(TypedDict):
    config: dict[str, Any]


@routes.add("GET", "/nodes/registry")
def list_nodes(service: Service) -> list[dict[str, Any]]:
    """Every node, with its ports and the JSON Schema of its settings. Those of packages that flows name are in it."""
    named = [package for _, flow in sorted(service.library.flows.items()) for package in flow.packages]
    return [docs.entry(node) for node in every_node(named)]


@routes.add("POST", "/nodes/{type}/settings", refusals=(409,))
def configure_node(service: Service, type: str, body: Configuring) -> Configured:
    """A step's settings, as its node would change them for inputs with these columns. Nothing is stored."""
    if (body.run is None) != (body.step is None) or (body.run is not None and body.columns is not None):
        raise unfit('the body takes either "columns", or both "run" and "step"')
    flow = find_flow(service, body.flow)
    catalog = Catalog(flow.folder, flow.packages)
    try:
        # `module:Class` would import whatever a request names.
        node = None if ":" in type else catalog.find(type)
        if node is None:
            raise not_found(f'there is no node "{type}"; {catalog.suggest(type)}')
        if body.run is not None and body.step is not None:
            columns = _schemas_in_run(service, body.run, body.step)
        else:
            columns = {name: _schema(given) for name, given in (body.columns or {}).items()}
        config = node.reconfigure(body.config, columns)
    except Failure as failure:
        if failure.code == "store_error":
            raise
        raise Refusal(422, failure.message, failure.code) from None
    inputs = node.input_names(config)
    for name in body.columns or ():
        if name not in (*inputs, "in"):
            raise unfit(f'the node has no input "{name}"; {suggest(name, inputs, "inputs")}')
    return {"config": config}


def _schema(columns: list[GivenColumn]) -> "pa.Schema":
    from levada.data.columns import Column
    from levada.data.schemas import schema_of

    return schema_of([Column(each.name, each.type, None, each.metadata) for each in columns])


def _schemas_in_run(service: Service, run_id: str, step: str) -> "dict[str, pa.Schema]":
    import pyarrow as pa

    from levada.data.schemas import schema_of_rows
    from levada.data.table import Table
    from levada.store.entries import Unspooled

    record, inputs = given_to(service, run_id, step)
    # A package's node notes its inputs' columns, since most tables are never kept.
    if noted := record.notes.get("columns"):
        return {name: pa.ipc.read_schema(pa.py_buffer(schema)) for name, schema in noted.items()}
    schemas = {}
    for name, value in inputs.items():
        if isinstance(value, Unspooled | Failure):
            raise Refusal(409, f'the run did not keep what fed the input "{name}"; send "columns" instead', "conflict")
        if isinstance(value, Table) or (isinstance(value, list) and all(isinstance(row, dict) for row in value)):
            schemas[name] = schema_of_rows(value)
    return schemas
