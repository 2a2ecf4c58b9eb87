"""HTML pages. Whatever goes into a template is escaped, and its control characters are spelt."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dagjudge.analysis.findings import figure
from dagjudge.model.values import brief, counted
from dagjudge.render.figures import number, percent
from dagjudge.render.findings import is_numeric
from dagjudge.render.html.cases import flat, readable
from dagjudge.render.html.charts import Plot


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dagjudge.render.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else readable(str(value)),
    )
    environment.filters |= {
        "brief": brief,
        "counted": counted,
        "figure": figure,
        "flat": flat,
        "number": number,
        "percent": percent,
        "plot": Plot.of,
    }
    environment.tests["numeric_at"] = is_numeric
    return environment
