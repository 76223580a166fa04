"""Which addresses a host that came from data may have."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_NOT_PUBLIC = (
    ip_network("168.63.129.16/32"),  # Azure's host services, inside every machine there
    # Python calls parts of these global, or did in releases that we support.
    ip_network("192.0.0.0/24"),
    ip_network("192.88.99.0/24"),
    ip_network("2001::/23"),
    ip_network("3fff::/20"),
)


class NotPublic(OSError):
    """It has no details: when all the addresses of a host fail alike, aiohttp passes the error on as it is."""


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            address = inner
        elif address not in _GLOBAL_IPV6:
            return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _NOT_PUBLIC)


def public_socket(resolved: tuple[Any, ...]) -> socket.socket:
    """A socket for one result of `getaddrinfo`. This is the address connected to, however its host was spelt."""
    family, kind, protocol, _, address = resolved
    if not is_public(address[0]):
        raise NotPublic
    return socket.socket(family, kind, protocol)
