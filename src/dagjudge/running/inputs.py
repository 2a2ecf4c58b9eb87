"""A case as a caller gives it: whole, as a dict, as fields by name, or as a mix."""

from collections.abc import Mapping
from typing import Any

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.readers.case import Case, CaseError
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.names import fold
from dagjudge.readers.rows import case_from_row


def as_case(case: Case | Mapping[str, Any] | None, fields: Mapping[str, Any]) -> Case:

    for name in fields:
        # As a column it would go to `metadata`, and a misspelt field or an option be lost.
        if fold(name) not in FIELDS:
            advice = "Use `.bind(…)` for a threshold or arguments, and `metadata=` for other data."
            if name in ("base_url", "timeout", "cache"):
                advice = f"`{name}` is an option of a `Scorer`."
            hint = suggest(name, Case.model_fields, advice)
            raise DagjudgeError(f"A case has no field `{name}`. {hint}")
    if isinstance(case, Case):
        return case.replace(**{FIELDS[fold(n)]: v for n, v in fields.items()}) if fields else case
    if not isinstance(case, Mapping | None):
        raise CaseError(f"Give a Case, a dict or fields such as `output=…`, not {case!r}.")
    return case_from_row({**(case or {}), **fields})
