"""The `triggers` of a flow file: what makes a server start a run."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import Meta
from msgspec.structs import force_setattr

from levada.flow.input_schema import InputSchema
from levada.kafka.settings import Subscription, require_client
from levada.node import Duration, Expression, Settings
from levada.node.reading import SECRET_PREFIX, Fault, Use, name_of
from levada.node.setting_types import Assembled, Filled, TextForm
from levada.problems import Failure, Invalid, suggest

SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.1, 3650 * 86400

_SEGMENT = r"[\w~-][\w.~-]*"
_ROUTE = re.compile(rf"/?({_SEGMENT}(?:/{_SEGMENT})*)/?", re.ASCII)
_SECRET = re.compile(rf"{SECRET_PREFIX}([A-Za-z_][\w-]*)")
_SECRET_CALL = re.compile(r"\b(secret)\s*\(")
_SIGNATURE_HEADERS = {
    "token": "X-Token",
    "hmac": "X-Signature",
    "stripe": "Stripe-Signature",
    "shopify": "X-Shopify-Hmac-Sha256",
    "standard": "Webhook-Signature",
}
_WILDCARD = re.compile(r"[*?[]")


def _form(pattern: re.Pattern[str], expected: str) -> TextForm:
    return TextForm(lambda text: found[1] if (found := pattern.fullmatch(text)) else None, expected)


Route = Annotated[str, _form(_ROUTE, "a path such as orders or shop/orders, of letters, digits and - _ . ~")]
SecretName = Annotated[str, _form(_SECRET, "a secret, written as secret:NAME")]
HeaderName = Annotated[str, _form(re.compile(r"([\w-]+)", re.ASCII), "the name of a header")]


class Cron(Assembled):
    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        from cronsim import CronSim, CronSimError

        text = " ".join(str(pieces[0]).split())
        try:
            next(CronSim(text, datetime(2000, 1, 1)))
        except CronSimError as error:
            fields = 'write minute, hour, day of month, month and day of week, as in "0 7 * * MON-FRI"'
            raise ValueError(f"is no cron expression ({str(error).lower()}); {fields}") from None
        except StopIteration:
            raise ValueError("names a day that never comes") from None
        return cls(text)


class Zone(Assembled):
    def __init__(self, info: tzinfo) -> None:
        self.info = info

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        from zoneinfo import ZoneInfo, available_timezones

        name = str(pieces[0])
        try:
            return cls(ZoneInfo(name))
        except (KeyError, ValueError, OSError):
            zones = sorted(available_timezones())
            near = suggest(name, [zone for zone in zones if zone.lower().endswith(f"/{name.lower()}")] or zones)
            hint = near if near.endswith("?") else 'write one such as "Europe/Lisbon"'
            raise ValueError(f"names no time zone; {hint}") from None


class Watched(Assembled):
    """A glob, as the folder before its first wildcard and the parts from there on."""

    def __init__(self, text: str, start: Path) -> None:
        self.text = text
        parts = Path(text).expanduser().parts
        fixed = list(takewhile(lambda part: not _WILDCARD.search(part), parts[:-1]))
        self.folder = Path(os.path.normpath(start.joinpath(*fixed)))
        self.parts = parts[len(fixed) :]

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        text = str(pieces[0])
        if "{{" in text or "\0" in text:
            raise ValueError("takes no template or null character")
        if os.path.basename(text) in ("", ".", "..", "**") or os.path.isdir(folder / os.path.expanduser(text)):
            raise ValueError(f'must name files, as "{os.path.join(text, "*.csv")}" does')
        return cls(text, folder)


class Signed(Settings):
    hmac: SecretName
    """The key that the sender signs with, as `secret:NAME`."""
    header: HeaderName = ""
    """Where the signature is. By default `X-Signature`, or the scheme's own."""
    scheme: Literal["hmac", "stripe", "shopify", "standard", "token"] = "hmac"

    def __post_init__(self) -> None:
        force_setattr(self, "header", self.header or _SIGNATURE_HEADERS[self.scheme])


class Webhook(Settings):
    path: Route
    """Under `/hooks/`."""
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    auth: Literal["token", "none"] | Signed = "token"
    dedupe_expression: Expression | None = None
    """Requests for which this gives the same value get the first one's run. It sees `trigger`."""
    reply_timeout: Duration = 30
    """How long a caller waits for a `respond_to_webhook` step."""


class Form(Settings):
    path: Route
    auth: Literal["token", "none"] = "token"


class Schedule(Settings):
    one_of = ("cron", "every", "at")

    cron: Cron | None = None
    """Minute, hour, day of month, month and day of week; with six fields, seconds come first."""
    every: Duration | None = None
    at: datetime | None = None
    """One time."""
    timezone: Zone | None = None
    """UTC by default."""
    catch_up: Literal["latest", "all", "none"] = "latest"
    """Which of the instants that passed while no server ran still fire."""
    input: Any = None
    """The run's `trigger`."""

    def __post_init__(self) -> None:
        if self.every is not None and not SHORTEST_INTERVAL <= self.every <= LONGEST_INTERVAL:
            raise ValueError('needs "every" to be from 100ms to 3650d')
        if not (self.cron or self.every or self.at):
            raise ValueError('needs a value for "cron", "every" or "at"')

    @property
    def zone(self) -> tzinfo:
        return self.timezone.info if self.timezone else UTC


class FileTrigger(Settings):
    path: Watched
    """A glob, such as `inbox/*.csv`."""
    settle: Duration = 2
    """A file is finished once it has not changed for this long."""


class KafkaTrigger(Subscription):
    max_messages: Annotated[int, Meta(gt=0, le=100_000)] = 500
    """In one batch."""
    max_wait: Duration = 0.25
    """How long a batch's first message waits for others."""
    on_invalid: Literal["stop", "include"] = "stop"
    """Whether a message that cannot be decoded holds the trigger up, or goes in `trigger.invalid`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if any("{{" in str(text) for text in (self.group_id, self.username, self.password, self.key_password)):
            raise ValueError("takes no templates (write a secret as secret:NAME)")
        try:
            require_client()
        except Failure as failure:
            raise ValueError(f"{failure.message},") from None

    @property
    def name(self) -> str:
        """What tells it from the flow's other triggers."""
        return f"{self.group_id} on {self.topic} at {self.brokers}"


class Trigger(Settings):
    one_of = ("webhook", "form", "schedule", "file", "kafka")

    webhook: Webhook | None = None
    form: Form | None = None
    schedule: Schedule | None = None
    file: FileTrigger | None = None
    kafka: KafkaTrigger | None = None

    def __post_init__(self) -> None:
        if not (self.webhook or self.form or self.schedule or self.file or self.kafka):
            raise ValueError("needs the keys of the trigger")

    @property
    def requests(self) -> list[tuple[str, str]]:
        """The method and path of each request that it answers."""
        if self.form:
            return [("GET", self.form.path), ("POST", self.form.path)]
        return [(self.webhook.method, self.webhook.path)] if self.webhook else []


def trigger_faults(triggers: list[Trigger], uses: list[Use], schema: InputSchema | None) -> Iterator[Fault]:
    """What no one key shows by itself."""
    for use in uses:
        names = {reference.name for reference in use.references} | set(_SECRET_CALL.findall(use.expression.source))
        for name in sorted(names - {"trigger"}):
            yield Fault(use.trail, f'names "{name}" in {name_of(use.trail)}', 'it sees only "trigger"', piece=name)
    taken: set[tuple[str, str]] = set()
    for position, trigger in enumerate(triggers):
        if twice := taken.intersection(trigger.requests):
            yield Fault(("triggers", position), f"has two triggers for {' '.join(min(twice))}", "change one's path")
        taken.update(trigger.requests)
        if trigger.schedule and schema:
            try:
                schema.admit(trigger.schedule.input)
            except Invalid as invalid:
                message = f"has a schedule that cannot start it: {invalid.problems[0].message}"
                yield Fault(("triggers", position, "schedule"), message, 'give the schedule an "input"', on_key=True)
