import io
import json
from base64 import b64encode
from pathlib import Path

import pytest
from PIL import Image
from support.endpoint import images_of, prompt_of
from support.rules import metric

import dagjudge
from dagjudge.judges import OpenAIJudge, ScriptedJudge
from dagjudge.model.media import Media


def png(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


RED, BLUE = png("red"), png("blue")
URL = f"data:image/png;base64,{b64encode(RED).decode()}"
PARTS = [{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": {"url": URL}}]
TURNS = [{"role": "user", "content": PARTS}, {"role": "assistant", "content": "Red."}]
SEES_INPUT = metric('binary b: "Fits?" { sees input }')


def asked(rule, **fields):
    result = rule.measure(judge=(judge := ScriptedJudge({"*": True})), **fields)
    assert result.status == "scored", result.reason
    return judge.requests[0]


@pytest.mark.parametrize(
    "value", [RED, URL, Image.open(io.BytesIO(RED)), PARTS, {"shots": [RED, RED]}]
)
def test_an_image_is_sent_as_an_image(value):
    request = asked(SEES_INPUT, input=value)
    assert [image.data for image in request.images] == [RED]
    assert "[image 1]" in str(request.evidence)
    assert "base64" not in str(request.evidence)


@pytest.mark.parametrize(
    "shown", ["turns", "dialogue(turns)", "turns[0].content", "exchanges(turns)[0].input"]
)
def test_a_messages_image_goes_wherever_its_text_does(shown):
    request = asked(metric(f'binary b: "Fits?" {{ sees x = {shown} }}'), turns=TURNS)
    assert ([image.data for image in request.images], "[image 1]" in str(request.evidence)) == (
        [RED],
        True,
    )


def test_units_and_contestants_can_be_images():
    request = asked(
        metric('qag q: "Red?" { each shot in input; sees output }'), input=[RED, BLUE], output=RED
    )
    assert (request.units, request.evidence) == (
        ("[image 1]", "[image 2]"),
        {"output": "[image 1]"},
    )
    judge = ScriptedJudge({"a": "A"})
    metric('arena a: "Redder?" { among contestants }').measure(
        contestants={"r": RED, "b": BLUE}, judge=judge
    )
    assert {request.images[0].data for request in judge.requests} == {RED, BLUE}


def test_what_the_judge_would_not_see_is_an_error():
    blind = ScriptedJudge({"*": True})
    blind.can_see = False
    assert "does not declare that it can see" in SEES_INPUT.measure(input=RED, judge=blind).reason
    audio = [{"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}]
    huge = RED + bytes(5_000_000)
    for value, cause in ((audio, "holds audio"), (huge, "the most is 5,000,000")):
        assert (
            cause in SEES_INPUT.measure(input=value, judge=ScriptedJudge({"*": True})).error.cause
        )
    quoted = metric('binary b: "Is ${input} red?"').measure(input=URL, judge=blind)
    assert ("Show it with `sees`" in quoted.reason, blind.requests) == (True, [])


def test_a_file_is_read_only_inside_the_case_files_folder(folder):
    Path("data").mkdir()
    for name in ("data/red.png", "outside.png"):
        Path(name).write_bytes(RED)
    Path("data/link.png").symlink_to("../outside.png")
    names = [
        "red.png",
        "https://example.com/a.png",
        "../outside.png",
        "link.png",
        "cases.jsonl",
        "none.png",
    ]
    Path("data/cases.jsonl").write_text("\n".join(json.dumps({"input": name}) for name in names))
    rule, judge = (
        metric('binary b: "Red?" { sees shot = image(input) }'),
        ScriptedJudge({"*": True}),
    )
    run = dagjudge.evaluate(rule, "data/cases.jsonl", judge=judge, concurrency=1)
    assert [case.outcome for case in run.cases] == ["passed"] * 2 + ["error"] * 4
    assert [r.images[0] for r in judge.requests] == [
        Media.of_bytes(RED),
        Media("image", url=names[1]),
    ]


def test_an_image_is_cached_by_content_and_stored_once(folder, endpoint):
    cases = [{"input": value} for value in (RED, URL, RED, BLUE)] + [
        {"input": "Hi", "turns": TURNS}
    ]
    options = {"judge": OpenAIJudge("x", vision=True), "cache": True, "out": "run", "resume": True}
    run = dagjudge.evaluate(SEES_INPUT, cases, **options)
    sent = [images_of(request) for request in endpoint.requests if "[image" in prompt_of(request)]
    assert (len(sent), [URL] in sent) == (2, True)
    assert Path("run").read_text().count(b64encode(RED).decode()) == 1
    for loaded in (dagjudge.load_run("run"), dagjudge.evaluate(SEES_INPUT, cases, **options)):
        assert (loaded.cases[0].case.input.data, loaded.cases[1].case.input) == (RED, URL)
        assert loaded.cases[4].case.turns[0].attachments == run.cases[4].case.turns[0].attachments
        assert loaded.cases[3].results["m"].steps[0].images[0].data == BLUE


def test_text_that_only_looks_like_an_image_is_text_and_a_cut_image_is_an_error(folder):
    texts = [
        f"{URL[:26]} is how a data URL starts.",
        "data:text/plain;base64,aGk=",
        f"{URL[:40]}...",
    ]
    cases = [{"input": text, "own": {"$media": "print", "digest": "abc"}} for text in texts]
    run = dagjudge.evaluate(SEES_INPUT, cases, judge=ScriptedJudge({"*": True}), out="run")
    assert [case.outcome for case in run.cases] == ["passed", "passed", "error"]
    assert [c.case for c in dagjudge.load_run("run").cases] == [c.case for c in run.cases]
