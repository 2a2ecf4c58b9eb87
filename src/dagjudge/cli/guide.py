from dagjudge.render.console import say


def command() -> None:
    """Print the rule language in short, as Markdown, for a person or a coding assistant."""
    from dagjudge.tools.drafting.prompt import guide

    say(guide().rstrip())
