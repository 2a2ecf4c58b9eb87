"""A run as one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from markupsafe import Markup

from dagjudge.analysis.findings import Finding
from dagjudge.analysis.gates import Gates
from dagjudge.model.run import Run
from dagjudge.render.html.cards import cards_of
from dagjudge.render.html.embedding import embedded
from dagjudge.render.html.overview import metric_rows, sources_of, usage_of
from dagjudge.render.html.templating import render

__all__ = ["html_report"]


def html_report(
    run: Run,
    findings: Sequence[Finding] = (),
    gates: Gates | None = None,
    *,
    group: str | None = None,
) -> str:
    """The whole page, with every case's text in it. Save it as UTF-8."""
    style, script = _asset("report.css"), _asset("report.js")
    names = list(dict.fromkeys(name for case in run.cases for name in case.results))
    return render(
        "report.html",
        run=run,
        names=names,
        rows=metric_rows(run, group),
        usage=usage_of(run),
        gates=gates.gates if gates is not None else (),
        erred=sum(not case.is_complete for case in run.cases),
        cards=cards_of(findings),
        sources=sources_of(run),
        data=embedded(run, names),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        version=version("dagjudge"),
    )


def _asset(name: str) -> Markup:
    return Markup((files(__name__) / "assets" / name).read_text("utf-8"))


def _hash(content: str) -> str:
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"
