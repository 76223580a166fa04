"""What the tests of recovery share: steps that post to the test's server, and a look at the store."""

import levada
from levada.sdk.engines import current_store
from levada.store.listing import newest_runs


def post(path, keys="", body="{}"):
    """A write, on one line of YAML."""
    config = f"{{url: '{{{{ trigger.url }}}}/{path}', allow_private: true, body_template: {body}}}"
    return f"{{type: webhook_post, config: {config}, {keys}}}"


def stored_runs():
    """Oldest first."""
    return [levada.get_run(row.id) for row, _ in reversed(newest_runs(current_store(), 100))]


def first_run():
    return stored_runs()[0]
