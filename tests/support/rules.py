import dagjudge
from dagjudge.judges import ScriptedJudge


def metric(nodes, before="", functions=()):
    return dagjudge.compile(f"{before}\nmetric m {{\n{nodes}\n}}", functions)["m"]


def measure(nodes, script=None, /, **fields):
    judge = script if hasattr(script, "choose") else ScriptedJudge(script or {})
    return metric(nodes).measure(judge=judge, **{"output": "One. Two."} | fields)


def codes(source, functions=()):
    try:
        return [warning.code for warning in dagjudge.compile(source, functions).warnings]
    except dagjudge.RuleError as error:
        return [diagnostic.code for diagnostic in error.diagnostics]
