import os

import pytest

RULES = "metric m { check c: is_polite(output) }"
MODULE = "import dagjudge\n\n@dagjudge.function\ndef {}(text):\n    return True\n"


def configure(folder, function):
    folder.mkdir(exist_ok=True)
    (folder / "dagjudge.toml").write_text('functions = ["own_checks"]')
    (folder / "own_checks.py").write_text(MODULE.format(function))


def codes(project, source):
    return [found.code for found in project.check(source)[1]]


def test_an_edited_module_is_imported_again(at, project, folder):
    configure(folder, "is_rude")
    assert codes(project, at(RULES)[0]) == ["unknown-function"]
    configure(folder, "is_polite")
    os.utime(folder / "own_checks.py", (1, 1))
    assert codes(project, at(RULES)[0]) == []


def test_two_projects_may_give_their_modules_one_name(at, project, folder):
    configure(folder / "a", "is_polite")
    configure(folder / "b", "is_rude")
    found = [codes(project, at(RULES, f"{name}/rules.dag")[0]) for name in "aba"]
    assert found == [[], ["unknown-function"], []]
    (folder / "b" / "own_checks.py").unlink()
    assert codes(project, at(RULES, "b/rules.dag")[0]) == ["bad-config"]


@pytest.mark.parametrize("fault", ["1 / 0", "raise SystemExit", "def ("])
def test_a_broken_module_is_one_error_until_it_is_mended(fault, at, project, folder):
    configure(folder, "is_polite")
    (folder / "own_checks.py").write_text(fault)
    assert codes(project, at(RULES)[0]) == ["bad-config"]
    configure(folder, "is_polite")
    assert codes(project, at(RULES)[0]) == []


def test_an_error_behind_two_imports_shows_on_the_import(at, project, folder):
    (folder / "a.dag").write_text('import "b.dag" as b')
    (folder / "b.dag").write_text("\nmetric m { check c: outptu }")
    (folder / "fine.dag").write_text(RULES.replace("is_polite", "exists"))
    source, _ = at('import "fine.dag" as fine\nimport "a.dag" as a')
    (found,) = project.check(source)[1]
    assert (found.line, found.column) == (2, 8)
    assert found.message.startswith("b.dag:2: There is no node")


def test_files_that_import_one_another_are_an_error(at, project, folder):
    source, _ = at('import "a.dag" as a')
    project.buffers[source.name] = source
    (folder / "a.dag").write_text('import "rules.dag" as rules')
    assert codes(project, source) == ["cycle"]
