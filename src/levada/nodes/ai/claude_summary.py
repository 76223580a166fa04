from levada.node import Context, Example, Outputs
from levada.nodes.ai._asking import AskingNode
from levada.nodes.ai._models import Message, Provider
from levada.nodes.ai.llm_completion import instruction


class ClaudeSummary(AskingNode, type="claude_summary"):
    """Summarize a text with Claude, once or for each row."""

    provider: Provider = "anthropic"
    """Whose API the server speaks."""
    system_prompt: str | None = None
    """How to summarize. By default in a short paragraph that keeps names, figures and dates."""
    output_field: str = "summary"
    """The field that each row gets its summary in."""

    async def answer(self, context: Context, prompt: str) -> Outputs:
        system = self.system_prompt or instruction("summarize")
        answer = await self.llm.chat(context, [Message("user", prompt)], system=system)
        return Outputs(out=answer.text, usage=answer.usage)

    examples = [
        Example(
            {"model": "claude-sonnet-4-5", "api_key_ref": "secret:anthropic_key", "max_tokens": 1024},
            given="The parcel left on Monday. It was held at customs for two days, and came on Friday.",
            out="The parcel came on Friday, after two days at customs.",
        )
    ]
