"""Turns the JSON of a DeepEval DAG into a rule file."""

from pathlib import Path

from dagjudge.compiler.library import compile_source
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text
from dagjudge.integrations.deepeval_dag.document import read_dag
from dagjudge.integrations.deepeval_dag.writer import Writer
from dagjudge.language.diagnostics import RuleError
from dagjudge.language.formatter import format_source
from dagjudge.language.source import Source


def import_dag(path: Path) -> tuple[str, list[str]]:
    """The rule file's text, and a sentence for each thing in it that needs the user's eye."""
    document = read_text(path)
    try:
        writer = Writer(read_dag(document))
        source = Source(f"{path.stem}.dag", writer.metric(path.stem))
        _, diagnostics = compile_source(source, {})
        if errors := [found for found in diagnostics if found.severity == "error"]:
            raise DagjudgeError(f"Its rules would not compile.\n{RuleError(errors)}")
    except DagjudgeError as error:
        raise DagjudgeError(f"Cannot import {path}. {error}") from None
    return format_source(source), writer.notes
