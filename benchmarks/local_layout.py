"""Compares the local judge's prompt layouts and choices of evidence, on the tuning halves alone.

    python benchmarks/local_layout.py DATA_FOLDER

The rule for choosing. A layout's merit is the AUC of the probability of yes (a case's lowest),
averaged over BEGIN and QAGS. The first layout stays unless another gains more than two standard
errors of a paired bootstrap, keeps BEGIN's accuracy at 0.80, and does not lower the sum of that
accuracy and the Spearman of the plain yes or no on QAGS. Of several such, the highest merit wins.
"""

import argparse
import asyncio
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
from local_agreement import SEED, faithful, halves, words
from scipy.stats import mannwhitneyu, spearmanr

from dagjudge.functions.segments import sentences
from dagjudge.judges.local import LocalJudge, prompts
from dagjudge.judges.local.evidence import closest
from dagjudge.judges.protocol import YES_NO, Question

WORDING = "Does the sentence follow from the context, or make no claim at all?"
MENU = "OPTIONS:\n- yes\n- no"
RESAMPLES = 2000


def laid_out(template: str) -> dict:
    """There are no variants with blank lines, since T5's tokens hold no line breaks."""

    def layout(question: Question, shown: dict, asked: str) -> str:
        [(name, text)] = shown.items()
        continued = asked[0].lower() + asked[1:]
        return template.format(name=name.capitalize(), text=text, asked=asked, continued=continued)

    return {"_layout": layout}


def by_rare_words(unit: str, candidates: list[str], limit: int) -> list[int]:
    """As `closest`, but a word counts for less the more candidates hold it."""
    wanted = set(words(unit))
    shared = {place: set(words(text)) & wanted for place, text in enumerate(candidates)}
    holders = Counter(word for held in shared.values() for word in held)

    def weight(held: set[str]) -> float:
        return sum(np.log((len(candidates) + 1) / holders[word]) for word in sorted(held))

    chosen = []
    while shared and len(chosen) < limit:
        chosen.append(max(shared, key=lambda p: (weight(shared[p] & wanted), weight(shared[p]))))
        wanted -= shared.pop(chosen[-1])
    return chosen


def best_last(question: Question, unit: str, sources: list, about=prompts._about_unit):
    """The closest sentence stands next to the question, whatever its place in the text."""

    def narrowed(source):
        places = closest(unit, source.sentences, prompts._SENTENCES_SHOWN)[::-1]
        text = prompts.prose([source.sentences[place] for place in places])
        return prompts._Source(source.name, text, source.sentences, is_long=False)

    return about(question, unit, [narrowed(s) if s.is_long else s for s in sources])


LAYOUTS = {
    "label, menu": laid_out("{name}: {text}\n{asked}\n" + MENU),
    "label, answer yes or no": laid_out("{name}: {text}\n{asked}\nAnswer yes or no."),
    "label, no options": laid_out("{name}: {text}\n{asked}"),
    "no label, menu": laid_out("{text}\n{asked}\n" + MENU),
    "based on the paragraph": laid_out(
        "{text}\nBased on the paragraph above, {continued}\n" + MENU
    ),
    "question and answer": laid_out("{name}: {text}\nQuestion: {asked}\n" + MENU + "\nAnswer:"),
    "evidence by rare words": {"closest": by_rare_words},
    "closest evidence last": {"_about_unit": best_last},
}


async def chances(judge: LocalJudge, rows: list[dict], known: dict) -> list[np.ndarray]:
    """For each case, the probability of yes of each sentence. No prompt is judged twice."""

    async def of_case(row: dict) -> np.ndarray:
        question = Question(
            text=WORDING,
            options=YES_NO,
            units=tuple(sentences(row["actual_output"])),
            unit_name="sentence",
            evidence={"context": row["retrieval_context"]},
        )
        if (shown := tuple(judge.prompts(question))) not in known:
            known[shown] = np.array([c.probabilities["yes"] for c in await judge.choose(question)])
        return known[shown]

    return await asyncio.gather(*map(of_case, rows))


def aucs(cases: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The AUC, then that of each resample. Every layout gets the same resamples."""
    lowest, draw = np.array([case.min() for case in cases]), np.random.default_rng(SEED)
    yes, no = (
        np.vstack([side, draw.choice(side, (RESAMPLES, len(side)))])
        for side in (lowest[labels], lowest[~labels])
    )
    return mannwhitneyu(yes, no, axis=1).statistic / (yes.shape[1] * no.shape[1])


def main(folder: Path) -> None:
    judge, known, first = LocalJudge(), {}, None
    judge.load()
    sets = [halves(folder / f"{name}.jsonl")[0] for name in ("begin_wow_dev", "qags_xsum")]
    begin_labels, qags_labels = (np.array([faithful(row) for row in rows]) for rows in sets)
    for name, changes in LAYOUTS.items():
        with patch.multiple(prompts, **changes):
            begin, qags = (asyncio.run(chances(judge, rows, known)) for rows in sets)
        on_begin, on_qags = aucs(begin, begin_labels), aucs(qags, qags_labels)
        merit = (on_begin + on_qags) / 2
        first = merit if first is None else first
        gain = merit - first
        accuracy = np.mean([case.min() >= 0.5 for case in begin] == begin_labels)
        rho = spearmanr([np.mean(case >= 0.5) for case in qags], qags_labels).statistic
        print(
            f"{name:24} merit {merit[0]:.3f}, gain {gain[0]:+.3f} (SE {gain[1:].std():.3f}); "
            f"BEGIN AUC {on_begin[0]:.3f}, accuracy {accuracy:.3f}; "
            f"QAGS AUC {on_qags[0]:.3f}, Spearman {rho:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder that holds the two data sets")
    main(parser.parse_args().folder)
