"""HTTP for any node: build a `Request`, and `send` it with a `Client`. aiohttp is loaded by the first request."""

from levada.nodes.connectors._http.body import Body, BodyFormat, BodyText, encode_body
from levada.nodes.connectors._http.client import Client
from levada.nodes.connectors._http.request import HeaderValue, Method, Request
from levada.nodes.connectors._http.response import Response, ResponseFormat
from levada.nodes.connectors._http.step import HttpNode
from levada.nodes.connectors._http.url import Url

__all__ = [
    "Body",
    "BodyFormat",
    "BodyText",
    "Client",
    "HeaderValue",
    "HttpNode",
    "Method",
    "Request",
    "Response",
    "ResponseFormat",
    "Url",
    "encode_body",
]
