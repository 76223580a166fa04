"""JSON, bytes, base64, URLs and hashes."""

from base64 import b64decode, b64encode, urlsafe_b64encode
from typing import Any

from levada.data import values
from levada.data.lazy import loaded
from levada.expressions.errors import Fault, TooLarge
from levada.expressions.functions.registry import function
from levada.expressions.limits import check_size, size_of
from levada.expressions.sql.operands import BLOB, VARCHAR, Builder, Operand, form
from levada.problems import Failure, suggest

_HASHES = ("md5", "sha1", "sha256", "sha512")
_DIGEST_FORMS = ("hex", "base64")


def _bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _blob(data: Operand) -> str:
    return f"encode({data})" if data.expect(VARCHAR, BLOB).type == VARCHAR else data.sql


@function()
def to_json(value: Any) -> str:
    value = loaded(value) if not isinstance(value, list | dict) else value
    check_size(size_of(value))
    return values.to_json(value)


@function()
def from_json(text: str | bytes) -> Any:
    try:
        return values.from_json(text)
    except Failure as failure:
        raise (TooLarge if failure.code == "limit_exceeded" else Fault)(failure.message) from None


@function()
def encode(text: str, encoding: str = "utf-8") -> bytes:
    try:
        return text.encode(encoding)
    except LookupError:
        raise Fault(f'there is no encoding "{encoding}"') from None


@function()
def decode(data: str | bytes, encoding: str = "utf-8") -> str:
    try:
        return _bytes(data).decode(encoding)
    except LookupError:
        raise Fault(f'there is no encoding "{encoding}"') from None


@function(sql=lambda _, data: Operand(f"lower(hex({_blob(data)}))", VARCHAR))
def hex_(data: str | bytes) -> str:
    return _bytes(data).hex()


@function(sql=lambda _, data: Operand(f"to_base64({_blob(data)})", VARCHAR))
def base64_encode(data: str | bytes) -> str:
    return b64encode(_bytes(data)).decode()


@function()
def base64url_encode(data: str | bytes) -> str:
    return urlsafe_b64encode(_bytes(data)).decode().rstrip("=")


@function()
def base64_bytes(text: str) -> bytes:
    compact = "".join(text.split())
    try:
        return b64decode(
            compact + "=" * (-len(compact) % 4), altchars="-_" if {"-", "_"} & set(compact) else None, validate=True
        )
    except ValueError:
        raise Fault("the text is not base64") from None


@function()
def base64_decode(text: str) -> str:
    try:
        return base64_bytes(text).decode()
    except UnicodeDecodeError:
        raise Fault("the data is not UTF-8 text; base64_bytes() gives its bytes") from None


@function(sql=form("url_encode({})", VARCHAR, VARCHAR))
def url_encode(text: str) -> str:
    from urllib.parse import quote

    return quote(text, safe="")


@function()
def url_decode(text: str) -> str:
    from urllib.parse import unquote

    return unquote(text, errors="strict")


def _add_hash(name: str) -> None:
    def python(data: str | bytes) -> str:
        import hashlib

        return hashlib.new(name, _bytes(data)).hexdigest()

    def sql(_: Builder, data: Operand) -> Operand:
        return Operand(f"{name}({data.expect(VARCHAR, BLOB)})", VARCHAR)

    python.__name__ = name
    function(sql=None if name == "sha512" else sql)(python)


for _name in _HASHES:
    _add_hash(_name)


@function()
def hmac(key: str | bytes, data: str | bytes, algorithm: str = "sha256", output: str = "hex") -> str:
    from hmac import digest

    for given, choices in ((algorithm, _HASHES), (output, _DIGEST_FORMS)):
        if given not in choices:
            raise Fault(f'there is no "{given}"; {suggest(given, choices)}')
    signature = digest(_bytes(key), _bytes(data), algorithm)
    return signature.hex() if output == "hex" else base64_encode(signature)


@function()
def stable_id(value: object) -> str:
    from uuid import NAMESPACE_URL, uuid5

    return str(uuid5(NAMESPACE_URL, value if isinstance(value, str) else to_json(value)))
