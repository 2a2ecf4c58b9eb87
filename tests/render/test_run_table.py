from analysis.scored import run_of

from dagjudge.render.run_table import Shortlist, show_run


def shown(run, capsys):
    shortlist = Shortlist()
    for case in run.cases:
        shortlist.add(case)
    show_run(run, shortlist)
    return capsys.readouterr().out


def test_a_failing_score_is_not_rounded_up_to_the_pass_mark(capsys):
    assert "quality 0.4996 " in shown(run_of([0.4996]), capsys)


def test_rounding_makes_no_total_perfect_or_nothing(capsys):
    run = run_of([0.9999])
    run.summary.metrics["quality"].failed = 9999
    assert shown(run, capsys).split()[-7:-4] == ["quality", "0.999", "0.1%"]
