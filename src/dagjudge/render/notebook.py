"""Results and runs as a notebook shows them: no script, no style sheet, and the theme's colours.

The templates load with the first picture, so that importing this module costs nothing.
"""

from dagjudge.model.notebook import notebook_html
from dagjudge.model.result import Result
from dagjudge.model.run import Run

_MOST_CASES = 10


def register_views() -> None:
    notebook_html.register(Result, _result_html)
    notebook_html.register(Run, _run_html)


def _result_html(result: Result) -> str:
    """Its outcome and reason, and each step with its answer."""
    from dagjudge.render.html import render
    from dagjudge.render.html.cases import Values, result_view

    return render("notebook_result.html", result=result_view(result, Values()))


def _run_html(run: Run) -> str:
    """Each metric's totals, and the first cases that failed or erred."""
    from dagjudge.render.html import render
    from dagjudge.render.html.cases import Values, result_view
    from dagjudge.render.html.run_page import metric_rows

    wrong = [case for case in run.cases if case.outcome == "failed" or not case.is_complete]
    shown = []
    for case in wrong[:_MOST_CASES]:
        faults = {name: r for name, r in case.all_results() if r.passed is False or r.error}
        shown.append((case, {name: result_view(r, Values()) for name, r in faults.items()}))
    more = len(wrong) - len(shown)
    return render("notebook_run.html", run=run, rows=metric_rows(run), wrong=shown, more=more)
