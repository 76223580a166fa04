"""`levada serve`"""

import os
from pathlib import Path

import click

from levada.cli.output import cluster_option
from levada.data.controls import plain

_AS_REACHED = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8080, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@cluster_option
def serve(folder: Path, host: str, port: int, cluster: str | None) -> None:
    """Serve the flows in a folder: webhooks, schedules, timers and the API."""
    # Not at the top, as `levada --help` imports every command.
    import uvloop

    from levada.sdk.engines import current_store, reached
    from levada.server import canvas, listening
    from levada.server.access import Access, kept_token
    from levada.server.library import Library

    reached_cluster = uvloop.run(reached(cluster))
    with listening.listen(host, port) as listener:
        # Taken out, so that no command which a flow starts has it.
        given = os.environ.pop("LEVADA_TOKEN", "").strip()
        store, library = current_store(), Library(folder)
        token = given or kept_token(store.home / "token")
        address, port = listener.getsockname()[:2]
        address = _AS_REACHED.get(address, address)
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

        def ready() -> None:
            count = len(library.flows)
            click.echo(f"Serving {count} flow{'s' * (count != 1)} from {plain(folder)} at {url}")
            click.echo(f"The token is in {'LEVADA_TOKEN' if given else store.home / 'token'}")
            if not canvas.is_built():
                click.echo(f"The canvas is not built. To get it, {canvas.HOW_TO_GET}")
            click.echo(f"Sign in: {url}{Access(token).sign_in_link}")

        uvloop.run(listening.serve(store, library, listener, token, ready, reached_cluster))
