"""What a judge adds on real agents' replies, and what it costs.

    python benchmarks/judge.py DATA routing              a stand-in that knows the labels
    python benchmarks/judge.py DATA requests FOLDER      writes the exact requests for a sample, as NAME.json
    python benchmarks/judge.py DATA replay FOLDER        reads a model's reply to each from NAME.reply

DATA is the folder of labelled replies that docs/accuracy.md describes. An answer counts as caught only if an
unsupported claim overlaps its wrong stretch. Tokens are counted if --tokenizer names a `tokenizer.json`, which needs
`tokenizers<0.23`.
"""

import argparse
import gzip
import json
import math
import random
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import otel_evidence as ev
from otel_evidence.judges import messages
from otel_evidence.judges._replies import read_reply

#: So that offsets are those of the labels.
UNREDACTED = {"redact": False, "redact_personal": False}
SEED, SAMPLE = 1, 100


class Answer(NamedTuple):
    reply: str
    run: ev.Run
    #: "clean", "real" for an agent's own error, or "edit" for a clean reply that was made wrong.
    kind: str
    wrong: tuple[int, int] | None = None


def labelled(data):
    for path in sorted(data.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                yield from versions(row)


def versions(row):
    def answer(text, *label):
        events = [*row["events"][:-1], {"kind": "final", "text": text}]
        return Answer(row["id"], ev.read([{"run_id": "r", **event} for event in events])[-1], *label)

    text = row["answer"]
    if row["label"] == "unsupported":
        yield answer(text, "real", tuple(row["span"]))
    elif row["label"] == "clean":
        yield answer(text, "clean")
        for edit in row.get("edits", []):
            start, new = edit["start"], edit["text"]
            yield answer(text[:start] + new + text[edit["end"] :], "edit", (start, start + len(new)))


def sample(answers):
    """Clean and wrong answers by a name that says nothing. No two are of one reply, which would give the edit away."""
    chance, chosen = random.Random(SEED), {}
    answers = chance.sample(answers, len(answers))
    for is_wrong in (True, False):
        wanted = len(chosen) + SAMPLE
        for answer in answers:
            if len(chosen) < wanted and bool(answer.wrong) == is_wrong:
                chosen.setdefault(answer.reply, answer)
    return dict(sorted((f"{chance.getrandbits(40):010x}", answer) for answer in chosen.values()))


def knowing(answer):
    """A judge that is always right, and so measures only which answers reach it and which opinions count."""

    def judge(verdict):
        if answer.wrong is None:
            return [ev.Opinion(verdict.answer, "no_claim")]
        start, end = answer.wrong
        # An opinion names text and no offsets, so the stretch grows until the answer has it once.
        while not verdict.answer[start:end].strip() or verdict.answer.count(verdict.answer[start:end]) > 1:
            start, end = max(0, start - 1), end + 1
        return [ev.Opinion(verdict.answer[start:end], "unsupported")]

    return judge


def replaying(path):
    """The reply's numbers are those of the saved request. An answer with no reply counts as the judge's error."""

    def judge(verdict):
        rest = json.loads(path.with_suffix(".json").read_bytes())[-1]["content"].rpartition(
            " statements of the answer"
        )[2]
        statements = []
        while rest := rest.partition(f"\n{len(statements) + 1}. ")[2]:
            statements.append(rest.partition(f"\n{len(statements) + 2}. ")[0])
        return read_reply(path.read_text(encoding="utf-8"), statements)

    return judge


def is_flagged(answer, verdict):
    start, end = answer.wrong or (0, math.inf)
    wrong = (claim for claim in verdict.claims if claim.status == "unsupported")
    is_there = answer.wrong is None or any(claim.start <= end and start <= claim.end for claim in wrong)
    return verdict.status == "unsupported" and is_there


def is_sent(verdict):
    return verdict.status in ("uncertain", "unsupported")


def report(answers, by_rules, judged):
    print(f"{'':16}{'answers':>8}{'sent':>8}{'flagged by rules':>18}{'with the judge':>16}")
    groups = {"clean": ["clean"], "wrong": ["real", "edit"], "  agents' own": ["real"], "  edits": ["edit"]}
    for title, kinds in groups.items():
        rows = [row for row in zip(answers, by_rules, judged, strict=True) if row[0].kind in kinds]
        sent = fmean(after.judge is not None for _, _, after in rows)
        before, after = (fmean(is_flagged(row[0], row[column]) for row in rows) for column in (1, 2))
        print(f"{title:16}{len(rows):8}{sent:8.1%}{before:18.1%}{after:16.1%}")
    reviews = [verdict.judge for verdict in judged if verdict.judge]
    outcomes = Counter(str(review.outcome) for review in reviews)
    print(f"outcomes: {dict(outcomes)}; opinions that did not count: {sum(review.rejected for review in reviews)}")


def report_tokens(answers, by_rules, replies, tokenizer):
    from tokenizers import Tokenizer

    encode = Tokenizer.from_file(str(tokenizer)).encode

    def size(verdict, **options):
        return sum(len(encode(message["content"])) for message in messages(verdict, **options))

    print(f"{'input tokens':16}{'a request':>12}{'an answer':>12}{'every run whole':>18}")
    for title, is_wrong in (("clean", False), ("wrong", True)):
        verdicts = [
            verdict for answer, verdict in zip(answers, by_rules, strict=True) if bool(answer.wrong) == is_wrong
        ]
        sent = [size(verdict) for verdict in verdicts if is_sent(verdict)]
        whole = fmean(size(verdict, max_evidence_chars=math.inf) for verdict in verdicts)
        print(f"{title:16}{fmean(sent):12.0f}{sum(sent) / len(verdicts):12.0f}{whole:18.0f}")
    if texts := [path.read_text(encoding="utf-8") for path in replies if path.exists()]:
        print(f"output tokens a request: {fmean(len(encode(text)) for text in texts):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("step", choices=("routing", "requests", "replay"))
    parser.add_argument("folder", type=Path, nargs="?", default=Path("judge-requests"))
    parser.add_argument("--tokenizer", type=Path)
    args = parser.parse_args()
    answers = list(labelled(args.data))
    named = dict(enumerate(answers)) if args.step == "routing" else sample(answers)
    answers = list(named.values())
    by_rules = [ev.check(answer.run, **UNREDACTED) for answer in answers]

    if args.step == "requests":
        args.folder.mkdir(parents=True, exist_ok=True)
        for name, verdict in zip(named, by_rules, strict=True):
            if is_sent(verdict):
                request = json.dumps(messages(verdict), ensure_ascii=False, indent=1)
                (args.folder / f"{name}.json").write_text(request, encoding="utf-8")
        print(f"{sum(map(is_sent, by_rules))} requests for {len(answers)} answers")
        return

    replies = [args.folder / f"{name}.reply" for name in named] if args.step == "replay" else []
    judges = map(replaying, replies) if replies else map(knowing, answers)
    judged = [ev.check(answer.run, judge=judge, **UNREDACTED) for answer, judge in zip(answers, judges, strict=True)]
    report(answers, by_rules, judged)
    if args.tokenizer:
        report_tokens(answers, by_rules, replies, args.tokenizer)


if __name__ == "__main__":
    main()
