"""What MySQL's errors mean for a step."""

import re
import ssl

from asyncmy import MySQLError

from levada.node import Failure

DENIED = (1044, 1045, 1130, 1142, 1143, 1227, 1370, 1698, 1820, 1862, 2059, 3118, 3159, 4151)
NO_TABLE = 1146
CHANGED_DATA = (1048, 1263, 1264, 1265, 1292, 1300, 1364, 1366, 1406, 1416, 3140, 3819, 4025)
"""A value was refused; or, as a warning, changed."""

_NUMBERS = {
    "auth": DENIED,
    "not_found": (1049, NO_TABLE),
    "rate_limited": (1040, 1203, 1226),
    "timeout": (1205, 1969, 3024),
    "limit_exceeded": (1117, 1118, 1153, 1390),
    "invalid_data": (*CHANGED_DATA, 1644),
    "invalid_config": (1096, 1111, 1267, 1295, 1792),
}
_STATES = {"21": "invalid_config", "22": "invalid_data", "23": "invalid_data", "42": "invalid_config"}
_ADVICE = {
    1045: 'check "user" and "password_ref"',
    1153: "raise the server's max_allowed_packet",
    1792: "a reader's query may change nothing",
    3159: 'set "ssl: true"',
}
_PASSING = ("rate_limited", "timeout", "upstream_error")


def number_of(error: MySQLError) -> int:
    return error.args[0] if error.args and isinstance(error.args[0], int) else 0


def code_of(error: MySQLError) -> str:
    by_state = _STATES.get((getattr(error, "sqlstate", None) or "")[:2], "upstream_error")
    return next((code for code, numbers in _NUMBERS.items() if number_of(error) in numbers), by_state)


def failure_of(error: MySQLError, place: str) -> Failure:
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        advice = 'give the certificate of its authority as "ssl_ca", and as "host" a name that is in its own'
        return Failure(f"{place} is not trusted: {error.__cause__.verify_message}; {advice}", "auth", retryable=False)
    if isinstance(error.__cause__, ssl.SSLError) or number_of(error) == 2026:
        advice = 'turn TLS on there, or set "ssl: false" to send everything in the clear'
        return Failure(f"{place} did not agree to TLS; {advice}", "invalid_config")
    said, code = str(error.args[-1]) if error.args else "the connection was lost", code_of(error)
    said = re.sub("; check the manual .*? to use", "", said)
    advice = f"; {_ADVICE[number_of(error)]}" if number_of(error) in _ADVICE else ""
    code = "timeout" if "timed out" in said and code == "upstream_error" else code
    return Failure(f"{place}: {said}{advice}", code, retryable=code in _PASSING)
