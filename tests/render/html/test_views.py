"""The pages' types are generated from `render/views.py`, so the data must fit those models."""

import json

from pydantic import TypeAdapter
from render.pictured import support_run

from dagjudge.render import views
from dagjudge.render.diagram import Diagram
from dagjudge.render.html.cases import Rows, Values, detail_of


def fits(model, data):
    adapter = TypeAdapter(list[model])
    return adapter.validate_json(json.dumps(data), strict=True, extra="forbid")


def test_rows_details_and_layouts_fit_their_models():
    run = support_run()
    rows = Rows([*run.metrics])
    assert fits(views.Row, [rows.row(case) for case in run.cases])
    assert fits(views.Route, rows.routes())
    assert fits(views.Detail, [detail_of(case, Values()) for case in run.cases])
    assert fits(views.Layout, [Diagram(record.graph).layout() for record in run.metrics.values()])
