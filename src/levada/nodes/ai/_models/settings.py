"""The settings that name a model and the way to it."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, structs

from levada.node import Duration, Node, PositiveInt, Rate, Settings
from levada.nodes.ai._models.endpoint import ApiKey, BaseUrl, Provider, require_client
from levada.nodes.ai._models.model import Model


class Access(Settings, mixin=True):
    base_url: BaseUrl | None = None
    """A server other than the provider's own, such as http://localhost:8080/v1."""
    api_key_ref: ApiKey | None = None
    """The key, as secret:NAME. By default the provider's own server gets OPENAI_API_KEY or ANTHROPIC_API_KEY."""
    timeout: Duration = 60
    """For each call."""
    rate_limit: Rate | None = None
    """Most calls, such as 500/min, over all runs of this step."""

    def reach(
        self, provider: Provider, name: str, temperature: float | None = None, max_tokens: int | None = None
    ) -> Model:
        return Model(
            provider, name, self.base_url, self.api_key_ref, self.timeout, self.rate_limit, temperature, max_tokens
        )


class ModelNode(Node, Access, mixin=True):
    """A node that talks to one model. A call is paid for, so such a node's effect is `write`."""

    provider: Provider = "openai"
    """Whose API the server speaks. Any compatible server is `openai` with a `base_url`."""
    model: Annotated[str, Meta(min_length=1)]
    """As the provider names it."""
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    """Sent only if it is set, since most recent models refuse it."""
    max_tokens: PositiveInt | None = None
    """Longest answer, reasoning included; one that is cut off fails. By default the server's, or 8,192 at Anthropic."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        usual = next(field.default for field in structs.fields(cls) if field.name == "provider")
        require_client(config.get("provider", usual))

    @property
    def llm(self) -> Model:
        return self.reach(self.provider, self.model, self.temperature, self.max_tokens)
