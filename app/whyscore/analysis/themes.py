"""What do the rules say? A rule and its negation embed alike, so a theme is a topic, not a side."""

import pandas as pd

from whyscore.analysis.clustering import SMALLEST, cluster, name_themes, topic_words
from whyscore.analysis.embedding import embed
from whyscore.analysis.layout import Grid, Layout, Result, fixed, number, provisional
from whyscore.analysis.study import CLASSES, Study, load_study
from whyscore.store.database import Database
from whyscore.store.findings import save_themes
from whyscore.wording import count

_OFTEN = 5  # claims
_TYPICAL = 3


def find_themes(database: Database, run: str | None, themes: int | None = None) -> Result:
    """Group the run's rules, and store the groups in place of earlier ones."""
    with database.read() as connection:
        study = load_study(connection, run, "rule")
    claims = study.claims
    index, rules = pd.factorize(claims.rule, sort=True)
    texts = [topic_words(rule) for rule in rules]
    names: list[str] = []
    claims["theme"] = 0
    if len(texts) >= 2 * SMALLEST:
        numbers, similarity = cluster(embed(database, texts), themes)
        names = name_themes(texts, numbers)
        claims["theme"], claims["similarity"] = numbers[index], similarity[index].astype(float)
    claims["theme_name"] = claims.theme.map(dict(enumerate(names, 1)))
    members = claims.loc[claims.theme > 0, ["claim_id", "theme", "similarity"]]
    with database.write() as connection:
        save_themes(connection, study.run.id, names, members.itertuples(index=False, name=None))
    return describe_themes(study)


def describe_themes(study: Study) -> Result:
    claims = study.claims
    found = [
        {"theme": int(theme), "name": name} | _describe(members)
        for (theme, name), members in claims[claims.theme > 0].groupby(["theme", "theme_name"])
    ]
    doubted = [
        {"theme": theme["theme"], "name": theme["name"], "prediction": key} | side
        for theme in found
        for key, side in theme["by_prediction"].items()
        if side["claims"] >= _OFTEN
        and side["mean_belief"] is not None
        and side["mean_belief"] < 0.5
    ]
    return study.heading() | {
        "rules": len(claims),
        "unassigned": len(claims) - sum(theme["claims"] for theme in found),
        "themes": found,
        "doubted": sorted(doubted, key=lambda side: -side["claims"]),
    }


def _describe(members: pd.DataFrame) -> Result:
    nearest = members.sort_values("similarity", ascending=False, kind="stable")
    sides = members.groupby(members.prediction.fillna("none"))
    return {
        "claims": len(members),
        "typical_rules": list(nearest.rule.drop_duplicates()[:_TYPICAL]),
        "by_prediction": {prediction: _beliefs(part) for prediction, part in sides},
    }


def _beliefs(claims: pd.DataFrame) -> Result:
    shares = claims.consistency.value_counts(normalize=True)
    classes = {name: float(shares.get(name, 0)) if len(shares) else None for name in CLASSES}
    return {"claims": len(claims), "mean_belief": number(claims.p_true.mean())} | classes


def headline(result: Result) -> str:
    rules, themes = count(result["rules"], "rule"), count(len(result["themes"]), "theme")
    if not result["themes"]:
        return f"No themes were found among {rules}: each takes {SMALLEST} related rules."
    said = f"{rules} fall into {themes}, and {result['unassigned']:,} fit none."
    doubted = [
        f'"{side["name"]}" for prediction {side["prediction"]} ({side["claims"]:,} claims, belief '
        f"{side['mean_belief']:.2f})"
        for side in result["doubted"][:3]
    ]
    return f"{said} Often invoked and not believed: {'; '.join(doubted) or 'none'}."


def lay_out(result: Result) -> Layout:
    layout = [*provisional(result), headline(result)]
    if not result["themes"]:
        return layout
    rows = [
        [
            str(theme["theme"]),
            theme["name"],
            key,
            f"{side['claims']:,}",
            fixed(side["mean_belief"]),
            *(fixed(side[c], ".0%") for c in CLASSES),
        ]
        for theme in result["themes"]
        for key, side in theme["by_prediction"].items()
    ]
    typical = [[str(theme["theme"]), theme["typical_rules"][0]] for theme in result["themes"]]
    return [
        *layout,
        Grid(
            "Themes, with the two predictions apart",
            ["theme", "name", "predicted", "claims", "belief", *CLASSES],
            rows,
        ),
        Grid("The most typical rule of each", ["theme", "rule"], typical),
    ]
