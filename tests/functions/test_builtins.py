import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dagjudge.engine.forms import FORMS
from dagjudge.functions import BUILTINS, CONSTANT_CHECKS

REFERENCE = (Path(__file__).parents[2] / "docs" / "functions.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", BUILTINS)
def test_a_function_is_what_the_compiler_needs(name):
    function = BUILTINS[name]
    signature = inspect.signature(function)
    annotations = [each.annotation for each in signature.parameters.values()]
    for annotation in [*annotations, signature.return_annotation]:
        assert annotation is not signature.empty
        assert not isinstance(annotation, str)
    assert pickle.loads(pickle.dumps(function)) is function
    assert function.__doc__.splitlines()[0].endswith(".")


def test_the_reference_has_every_function_with_its_parameters():
    documented = {
        name: [parameter.split(" = ")[0] for parameter in parameters.split(", ")]
        for cell in re.findall(r"^\| (`.*?`) \|", REFERENCE, re.MULTILINE)
        for name, parameters in re.findall(r"`(\w+)\((.*?)\)`", cell)
    }
    real = {name: list(inspect.signature(f).parameters) for name, f in BUILTINS.items()}
    assert documented == real | {name: names.split(", ") for name, (names, _) in FORMS.items()}


@pytest.mark.parametrize(
    ("name", "parameter", "good", "bad", "message"),
    [
        ("matches", "pattern", "a+", "(a", "not valid"),
        ("find_all", "pattern", "a+", "a{9999999}", "too large"),
        ("matches_schema", "schema", {"type": "string"}, {"type": "text"}, "not valid"),
        ("span_matches", "query", {"name_equals": "a"}, {"name": "a"}, "no key"),
    ],
)
def test_constant_checks(name, parameter, good, bad, message):
    assert parameter in inspect.signature(BUILTINS[name]).parameters
    CONSTANT_CHECKS[name, parameter](good)
    with pytest.raises(ValueError, match=message):
        CONSTANT_CHECKS[name, parameter](bad)


def test_importing_loads_no_heavy_library():
    code = "import sys, dagjudge.functions; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {
        "regex",
        "sentencex",
        "jsonschema",
        "rapidfuzz",
        "pydantic",
        "phonenumbers",
        "stdnum",
        "sacrebleu",
    }
    assert not heavy & set(run.stdout.split())
