"""`load` and `compile`, and the metrics that they give. Compiling loads no case reader."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagjudge.compiler.files import Module
from dagjudge.compiler.library import STANDARD, compile_source, read_source
from dagjudge.config import Config, find_config
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.engine.outline import outline
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.language.diagnostics import Diagnostic, RuleError
from dagjudge.language.source import Source
from dagjudge.model.result import Result
from dagjudge.model.values import composed
from dagjudge.render.notebook import register_views
from dagjudge.running.options import FilePath, ScorerOptions

if TYPE_CHECKING:
    import networkx as nx

    from dagjudge.judges.base import Judge
    from dagjudge.readers.case import Case
    from dagjudge.running.scoring import Scoring

Functions = Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]]
_NO_CONFIG = Config()

register_views()


@dataclass(frozen=True, eq=False, repr=False)
class Metric:
    """A compiled metric. It never changes, and can be pickled if its functions can."""

    _rule: BoundMetric

    def __repr__(self) -> str:
        return f"<Metric {self.name}>"

    @property
    def name(self) -> str:
        return self._rule.name

    @property
    def threshold(self) -> float:
        return self._rule.threshold

    @property
    def graph(self) -> nx.DiGraph[str]:
        """A new graph with a vertex for each node, and for each verdict or skip on a branch."""
        return outline(self._rule.definition)

    def bind(self, /, **values: Any) -> Metric:
        """A copy with these `values` for its parameters, its `threshold` or its result's `name`."""
        return Metric(self._rule.bind(**values))

    def measure(
        self,
        case: Case | Mapping[str, Any] | None = None,
        /,
        *,
        judge: Judge | str | None = None,
        judges: Mapping[str, Judge | str] | None = None,
        deadline: float | None = None,
        **fields: Any,
    ) -> Result:
        """Score one case. A failure is a result with the status "error".

        Args:
            case: A Case or a dict. `fields` give its fields by name, or replace some.
            judge: The default judge, or its name, such as "openai:MODEL".
            judges: The judges that the rule names in `judge` and `escalate`.
            deadline: Seconds, retries included. A later result is an error.
        """
        scoring = self._scoring(judge=judge, judges=judges, deadline=deadline)
        return scoring.wait_for(scoring.only_result(case, fields), scoring.metrics.common)

    async def ameasure(
        self,
        case: Case | Mapping[str, Any] | None = None,
        /,
        *,
        judge: Judge | str | None = None,
        judges: Mapping[str, Judge | str] | None = None,
        deadline: float | None = None,
        **fields: Any,
    ) -> Result:
        """`measure`, in the caller's event loop."""
        scoring = self._scoring(judge=judge, judges=judges, deadline=deadline)
        return await scoring.only_result(case, fields)

    def draw(
        self,
        path: FilePath,
        result: Result | Sequence[Result] | None = None,
        *,
        expand: bool = False,
    ) -> None:
        """Write the diagram to `path`, an .svg, .png, .pdf, .dot or .mmd file.

        Args:
            result: One result lights its path, and many put counts on the branches.
            expand: Also draw the metrics that `use` nodes run.
        """
        from dagjudge.render.diagram import Diagram

        Diagram(self.graph, result, expand=expand).write(path)

    def _repr_svg_(self) -> str:
        from dagjudge.render.diagram import Diagram

        return Diagram(self.graph).svg()

    def _scoring(self, **options: Any) -> Scoring:
        from dagjudge.running.scoring import Scoring

        definition = rule_of(self).definition
        config = config_of(definition.source) if definition.judges else _NO_CONFIG
        return Scoring.of_one(self._rule, config, ScorerOptions(**options))


class UnknownMetric(DagjudgeError, KeyError):
    __str__ = DagjudgeError.__str__


class Rules(Mapping[str, Metric]):
    """The metrics of a rule file, by name. `warnings` holds what the compiler had to say."""

    def __init__(
        self,
        definitions: Mapping[str, Definition],
        module: Module | None = None,
        warnings: Sequence[Diagnostic] = (),
    ) -> None:
        self._definitions = definitions
        self._module = module
        self.warnings = tuple(warnings)

    def __getitem__(self, name: str) -> Metric:
        if name not in self._definitions:
            hint = suggest(str(name), self._definitions)
            raise UnknownMetric(f"There is no metric named `{name}`. {hint}")
        return Metric(BoundMetric.of(self._definitions[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._definitions)

    def __len__(self) -> int:
        return len(self._definitions)

    def __repr__(self) -> str:
        return f"<Rules {', '.join(self)}>"


Metrics = Rules | Metric | Iterable[Metric] | FilePath

std = Rules(STANDARD)
"""The standard metrics."""


def load(path: FilePath, functions: Functions = ()) -> Rules:
    """Compile the rule file at `path`. Raises RuleError with all of its problems.

    Args:
        functions: Python functions that the rules may call, as a list or by name, beside those
            of the project's configuration.
    """
    if Path(path).suffix.lower() in (".jsonl", ".json", ".csv", ".xlsx", ".yaml"):
        raise DagjudgeError(f"{path} is no rule file. The rules come first, and then the cases.")
    if isinstance(path, str) and path.rstrip().endswith("}"):
        raise DagjudgeError("This is the text of a rule, not a file. Use `dagjudge.compile(text)`.")
    return _compile(read_source(Path(path)), functions)


def compile(text: str, functions: Functions = ()) -> Rules:
    """Compile the `text` of a rule file, with `functions` as for `load`.

    Its imports are relative to the working directory.
    """
    return _compile(Source("<rules>", text), functions)


def _compile(source: Source, functions: Functions) -> Rules:
    if not isinstance(functions, Mapping):
        functions = {getattr(function, "__name__", ""): function for function in functions}
    for name, function in functions.items():
        if not name.isidentifier() or not callable(function):
            raise DagjudgeError(f'Give {function!r} a name: `functions={{"name": function}}`.')
    own = config_of(source).marked_functions() | {composed(n): f for n, f in functions.items()}
    module, diagnostics = compile_source(source, own)
    if any(diagnostic.severity == "error" for diagnostic in diagnostics):
        raise RuleError(diagnostics)
    definitions = {name: metric for name, metric in module.metrics.items() if metric}
    return Rules(definitions, module, diagnostics)


# What follows serves the command line and the integrations, and is not public.


def open_rules(name: FilePath) -> Rules:
    return std if name == "std" else load(name)


def rule_of(metric: object) -> BoundMetric:
    """Refuses anything but one metric that has all its arguments."""
    if not isinstance(metric, Metric):
        raise DagjudgeError(f'Expected a metric, such as `rules["NAME"]`, not {metric!r}.')
    metric._rule.require_arguments()
    return metric._rule


def own_rules(rules: Rules) -> dict[str, BoundMetric]:
    """A file's metrics. Of `std` none, since those are always there and compile on demand."""
    return {} if rules is std else {name: metric._rule for name, metric in rules.items()}


def module_of(rules: Rules) -> Module | None:
    """The compiled file, with its source and tests. `std` is many files, and has none."""
    return rules._module


def config_of(source: Source | None) -> Config:
    return find_config(Path(source.name).parent if source else None)


def main_metrics(rules: Rules) -> list[BoundMetric]:
    """Those that need no argument and that no other uses. Of `std`, none."""
    metrics = own_rules(rules).values()
    used = {inner for metric in metrics for inner in metric.definition.used()}
    return [m for m in metrics if m.definition not in used and not m.missing_arguments]
