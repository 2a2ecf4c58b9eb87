"""The judge for any OpenAI-compatible endpoint."""

from dagjudge.judges.openai.judge import OpenAIJudge

__all__ = ["OpenAIJudge"]
