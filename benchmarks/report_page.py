"""How long a report of many cases takes to write, open and use: `python report_page.py [CASES]`.

It needs the `ci` extra and Chromium. The cases are generated, and the judge is scripted.
"""

import random
import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from playwright.sync_api import sync_playwright

import dagjudge
from dagjudge.judges import ScriptedJudge
from dagjudge.render.html.run_page import html_report

RULES = Path(__file__).parents[1] / "examples" / "demo" / "rules.dag"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-sync",
    "--no-first-run",
    "--disable-component-update",
]
# Until the frame after an action has been drawn.
TIMED = """async ([selector, text]) => {
  const [start, target] = [performance.now(), document.querySelector(selector)];
  if (text) target.value = text;
  target.dispatchEvent(new Event(text ? "input" : "click", { bubbles: true }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
ACTIONS = {
    "choose a case": ["#row-3", ""],
    "filter by a node": ["[data-node=topic]", ""],
    "the first search": ["#search", "parcel"],
    "a later search": ["#search", "refund today"],
}


def generated_run(count):
    rng = random.Random(0)
    words = [
        "parcel",
        "refund",
        "today",
        "order",
        "card",
        "store",
        "late",
        "free",
        "return",
        "invoice",
        "week",
        "gift",
    ]

    def sentences(number):
        return " ".join(
            " ".join(rng.choices(words, k=10)).capitalize() + "." for _ in range(number)
        )

    cases = [
        {
            "input": sentences(1),
            "output": sentences(4),
            "retrieval_context": [sentences(2) for _ in range(5)],
        }
        for _ in range(count)
    ]
    script = {
        "topic": "billing",
        "grounded": lambda question: [rng.random() < 0.8 for _ in question.units],
        "polite": lambda _: rng.randint(1, 5),
    }
    return dagjudge.evaluate(RULES, cases, judge=ScriptedJudge(script))


def main(count):
    run, start = generated_run(count), perf_counter()
    content = html_report(run).encode()
    print(f"write: {perf_counter() - start:.1f} s, {len(content) / 1e6:.0f} MB")
    times = {name: [] for name in ("open", *ACTIONS)}
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        (file := Path(folder, "report.html")).write_bytes(content)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for _ in range(5):
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(file.as_uri())
            page.wait_for_selector(".case")
            times["open"].append(
                page.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd")
            )
            for name, action in ACTIONS.items():
                times[name].append(page.evaluate(TIMED, action))
            page.close()
    for name, found in times.items():
        print(f"{name}: {median(found):.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
