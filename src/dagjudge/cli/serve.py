import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dagjudge.api.evaluate import scoring_of
from dagjudge.cli import _arguments as shared
from dagjudge.cli._flags import CHOOSING_JUDGE, Given, with_flags
from dagjudge.errors import DagjudgeError
from dagjudge.running.options import RunOptions
from dagjudge.running.scoring import Scoring

_JUDGING = ("concurrency", "timeout", "deadline", "merge", "max_requests", "max_cost")


@with_flags("threshold", *CHOOSING_JUDGE, *_JUDGING, "sample", "mapping")
def command(
    rules: shared.RulesName,
    options: Given,
    metrics: shared.MetricCalls = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Beyond loopback it needs DAGJUDGE_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks one.")] = 4318,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="RUN.jsonl", help="Keep the traces' results."),
    ] = None,
    wait: Annotated[
        float, Option(metavar="SECONDS", min=0, help="How long a trace waits for more spans.")
    ] = 5,
) -> None:
    """Guard calls, score cases and receive OpenTelemetry traces over HTTP.

    SIGHUP takes up a changed rule file. SIGTERM finishes what was accepted, and then stops.
    """
    import asyncio

    from dagjudge.tools.listening import is_loopback
    from dagjudge.tools.server import serve
    from dagjudge.tools.server.traces import TraceOptions

    if not (token := os.environ.get("DAGJUDGE_TOKEN", "").strip()) and not is_loopback(host):
        raise DagjudgeError(
            f"Other machines could reach `--host {host}`. Set DAGJUDGE_TOKEN to a long secret, "
            "which each request must then send as `Authorization: Bearer TOKEN`."
        )
    if options["cache"] is True:  # Unless a file is named, live traffic is not kept on the disk.
        options["cache"] = False

    def load(on_call: Any) -> Scoring:
        checked = RunOptions.of(options | {"on_call": on_call})
        compiled = shared.read_rules(rules)
        return scoring_of(compiled, checked, shared.chosen_metrics(compiled, metrics))

    traces = TraceOptions(wait, out, options.get("sample"), options.get("mapping"))
    asyncio.run(serve(load, traces, host, port, token))
