"""Whose certificates a connector trusts."""

import ssl
from pathlib import Path

from levada.node import Failure


def trusting(ca_file: Path) -> ssl.SSLContext:
    """A context that verifies servers by the authorities in the setting `ca_file`."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise Failure(f'cannot use "{ca_file}" as "ca_file": {reason}', "invalid_config") from None
