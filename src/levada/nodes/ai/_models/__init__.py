"""Language models for any node: a `Model` can `chat` and `embed`. A vendor's client is loaded by the first call."""

from levada.nodes.ai._models.conversation import Answer, Message, Tool, ToolCall
from levada.nodes.ai._models.endpoint import ApiKey, BaseUrl, Provider, require_client
from levada.nodes.ai._models.model import Model
from levada.nodes.ai._models.settings import Access, ModelNode

__all__ = [
    "Access",
    "Answer",
    "ApiKey",
    "BaseUrl",
    "Message",
    "Model",
    "ModelNode",
    "Provider",
    "Tool",
    "ToolCall",
    "require_client",
]
