"""How right and how short the rule learners are, beside Weka."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from statistics import fmean, geometric_mean

from benchmarks import learners_tables, weka
from benchmarks.harness import Figures
from ruleengine import learn
from ruleengine.data.folds import splits, stratified_folds
from ruleengine.threads import thread_count

PEERS = {"OneR": "OneR", "Ripper": "JRip", "C45": "J48", "Part": "PART"}
MAIN_PEERS = {"AutoRules": "PART", "Ripper": "JRip", "C45": "J48", "Part": "PART"}
OTHERS = ("ZeroR", "Prism", "Irep", "Id3", "C45Rules", "Cba", "Rise")
SMALL_TABLES = ("balance-scale", "car", "credit-a", "heart-c", "hepatitis", "lymph", "vehicle")

Score = tuple[float, int]


def run() -> Iterator[Figures]:
    if weka.arff("car").is_file():
        with ProcessPoolExecutor(thread_count(), get_context("spawn")) as pool:
            yield _summary(_scores(pool, list(MAIN_PEERS), weka.TABLES))


def sweeps() -> Iterator[Figures]:
    with ProcessPoolExecutor(thread_count(), get_context("spawn")) as pool:
        if weka.arff("car").is_file():
            yield _beside_weka(_scores(pool, [*PEERS, "AutoRules"], weka.TABLES))
            yield _ours_alone(
                "The other learners",
                "The same folds, on the smaller tables.",
                _scores(pool, OTHERS, SMALL_TABLES),
            )
        yield _ours_alone(
            "AutoRules on other tables",
            "Ten stratified folds of scikit-learn's bundled tables and of made-up noisy ones. "
            "Tables like these informed how AutoRules prices its tests, so they are no clean hold-out.",
            _scores(pool, ["AutoRules", "Ripper", "C45", "Part"], list(learners_tables.unseen())),
        )


def score(learner: str, table: str) -> Score:
    """The percentage of held-out rows that `predict` gets right, and the rules learned from all rows."""
    X, y = weka.load(table) if table in weka.TABLES else learners_tables.unseen()[table]
    folds = weka.folds(table) if table in weka.TABLES else stratified_folds(y.to_numpy(), 10)
    model = getattr(learn, learner)()
    right = sum(
        (model.fit(X[training], y[training]).predict(X[test]) == y[test].to_numpy()).sum()
        for training, test in splits(folds)
    )
    return 100 * right / len(y), len(model.fit(X, y).rules_)


def _scores(pool: Executor, learners: Sequence[str], tables: Sequence[str]) -> dict[str, dict[str, Score]]:
    jobs = {learner: {table: pool.submit(score, learner, table) for table in tables} for learner in learners}
    return {learner: {table: job.result() for table, job in row.items()} for learner, row in jobs.items()}


def _summary(ours: dict[str, dict[str, Score]]) -> Figures:
    rows, means = [], {}
    for learner, peer in MAIN_PEERS.items():
        theirs = weka.recorded(peer)
        leads = {
            table: round(ours[learner][table][0], 2) - theirs[table][0]
            for table in weka.TABLES
            if theirs[table][0] is not None
        }
        means[learner] = [_mean([scores[table] for table in leads]) for scores in (ours[learner], theirs)]
        won, lost = (sum(sign * lead > 0.5 for lead in leads.values()) for sign in (1, -1))
        worst = min(leads, key=leads.__getitem__)
        tally = f"{won} / {len(leads) - won - lost} / {lost}"
        rows.append(
            [f"{learner} / {peer}", *map(_cell, means[learner]), tally, f"{worst}, {leads[worst]:+.2f}"]
        )
    (accuracy, rules), (their_accuracy, their_rules) = means["AutoRules"]
    return Figures(
        "Accuracy beside Weka",
        f"Mean percent right over Weka's ten folds of {len(weka.TABLES)} public tables, and in brackets the geometric "
        "mean of the rules from all rows. Weka's figures are recorded ones, from 3.9.7; JRip's leave out letter. "
        "A tie is within half a point. AutoRules' settings were chosen partly on these folds.",
        ["Ours / Weka's", "Ours", "Weka", "Won / tied / lost", "Worst table"],
        rows,
        headline=(
            f"Learn, on {len(weka.TABLES)} public tables",
            f"AutoRules is {accuracy:.1f}% right with {rules:.0f} rules; "
            f"Weka's PART, {their_accuracy:.1f}% with {their_rules:.0f}",
        ),
    )


def _beside_weka(ours: dict[str, dict[str, Score]]) -> Figures:
    columns, header, means, targets = [], [], [], []
    for learner, peer in PEERS.items():
        theirs = weka.recorded(peer)
        tables = [table for table in weka.TABLES if theirs[table][0] is not None]
        pair = [_mean([scores[table] for table in tables]) for scores in (ours[learner], theirs)]
        (accuracy, rules), (their_accuracy, their_rules) = pair
        met = accuracy >= their_accuracy - 0.5 and abs(rules / their_rules - 1) <= 0.2
        header += [learner, f"Weka {peer}"]
        columns += [ours[learner], theirs]
        means += pair
        targets += ["met" if met else "missed", ""]
    accuracy, rules = _mean(list(ours["AutoRules"].values()))
    return Figures(
        "Accuracy beside Weka, table by table",
        "Percent right over Weka's ten folds, and in brackets the rules from all rows. Weka's figures "
        "are recorded ones, from 3.9.7. Rule counts have a geometric mean. JRip was not cross-validated on "
        "letter, so its mean and Ripper's leave letter out. Our OneR counts a default that Weka's lacks. "
        "The target is to stay within half a point and a fifth of the rules of the same learner; "
        "for AutoRules, 88.6 with 23 rules. AutoRules' settings were chosen partly on these folds.",
        ["Table", "AutoRules", *header],
        [
            *(
                [table, *(_cell(one[table]) for one in [ours["AutoRules"], *columns])]
                for table in weka.TABLES
            ),
            ["mean", *map(_cell, [(accuracy, rules), *means])],
            ["target", "met" if accuracy >= 88.6 and rules <= 23 else "missed", *targets],
        ],
    )


def _ours_alone(title: str, method: str, ours: dict[str, dict[str, Score]]) -> Figures:
    tables = next(iter(ours.values()))
    rows = [[table, *(_cell(scores[table]) for scores in ours.values())] for table in tables]
    means = ["mean", *(_cell(_mean(list(scores.values()))) for scores in ours.values())]
    return Figures(
        title, f"{method} Percent right, with the rules in brackets.", ["Table", *ours], [*rows, means]
    )


def _mean(scores: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return fmean(score[0] for score in scores), geometric_mean(score[1] for score in scores)


def _cell(score: tuple[float | None, float]) -> str:
    accuracy, rules = score
    return f"{'–' if accuracy is None else f'{accuracy:.2f}'} ({round(rules, 1):g})"
