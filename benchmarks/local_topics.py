"""How often the local judge sorts texts under the right topic.

    python benchmarks/local_topics.py

It reads the held-out texts of local_topics.yaml, which a model wrote and labelled.
"""

import asyncio
from pathlib import Path

import yaml

from dagjudge.analysis.stats import wilson
from dagjudge.judges.local import LocalJudge
from dagjudge.judges.protocol import Option, Question

TUNING_TEXTS = 4


async def main() -> None:
    judge = LocalJudge()
    tasks = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    for wording, texts in tasks.items():
        options, hits = tuple(map(Option, texts)), []
        for label, examples in texts.items():
            for text in examples if "English" in wording else examples[TUNING_TEXTS:]:
                question = Question(
                    text=wording, options=options, evidence={"t": text}, asks="topic"
                )
                [choice] = await judge.choose(question)
                hits.append(choice.option == label)
        low, high = wilson(sum(hits), len(hits))
        print(f"{wording} {sum(hits)} of {len(hits)} ({low:.0%} to {high:.0%})")


if __name__ == "__main__":
    asyncio.run(main())
