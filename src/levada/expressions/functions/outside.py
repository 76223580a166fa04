"""Functions that ask the environment for secrets and randomness."""

from levada.expressions.environment import Environment
from levada.expressions.errors import Fault
from levada.expressions.functions.registry import function
from levada.expressions.limits import check_digits


@function()
def secret(env: Environment, name: str) -> str:
    return env.secret(name)


@function(random=True)
def uuid(env: Environment) -> str:
    from uuid import UUID

    return str(UUID(bytes=env.entropy(16), version=4))


@function(random=True)
def random_hex(env: Environment, length: int = 32) -> str:
    check_digits(length)
    if length < 1:
        raise Fault("the length must be 1 or more")
    return env.entropy((length + 1) // 2).hex()[:length]


@function(random=True)
def random(env: Environment) -> float:
    return (int.from_bytes(env.entropy(7)) >> 3) / 2**53
