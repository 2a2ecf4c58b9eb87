"""Results and runs as a notebook shows them: no script, no style sheet, and the theme's colours."""

from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.render.html.overview import metric_rows
from dagjudge.render.html.steps import View, result_view
from dagjudge.render.html.templating import render
from dagjudge.render.html.values import Values

_MOST_CASES = 10


def result_html(result: Result) -> str:
    """Its outcome and reason, and each step with its answer."""
    return render("notebook_result.html", result=result_view(result, Values()))


def run_html(run: Run) -> str:
    """Each metric's totals, and the first cases that failed or erred."""
    wrong = [case for case in run.cases if case.outcome == "failed" or not case.is_complete]
    shown = [(case, _faults(case)) for case in wrong[:_MOST_CASES]]
    more = len(wrong) - len(shown)
    return render("notebook_run.html", run=run, rows=metric_rows(run), wrong=shown, more=more)


def _faults(case: CaseResult) -> dict[str, View]:
    return {
        name: result_view(result, Values())
        for name, result in case.all_results()
        if result.passed is False or result.error
    }
