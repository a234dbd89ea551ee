"""The `groups` stage: cards that ride with suspects more than chance and routine explain."""

import numpy as np
import polars as pl
lazy import networkx as nx

from tapmine.casework.groups_pairs import PAIR, ROUTINE_A_DAY, find_pairs, gather_evidence
from tapmine.database.keys import is_among
from tapmine.database.stage import Context, Stage
from tapmine.detect.ranker import card_labels

LINK_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(PAIR, pl.UInt64),
        "score": pl.Float64,
        "shared": pl.Int32,
        "expected": pl.Float64,
        **dict.fromkeys(
            ("days", "routes", "stops", "hours", "in_runs", "days_from_home"), pl.Int32
        ),
        "examples": pl.String,
    }
)
SEED_SCHEMA = pl.Schema({"card_key": pl.UInt64, "suspicion": pl.Float64, "origin": pl.String})
MATCH_PROBABILITY = 0.1
FEWEST_TEACHERS, DOUBTFUL_LOG_ODDS = 3, -1.0
# With no labels: the suspicion of leads within so many places, or such a share of all cards.
UNTAUGHT_TIERS = ((0.85, 10, 0.007), (0.6, 100, 0.04))
LONGEST_VISIT_DAYS = 7


def build(context: Context) -> None:
    cleared = card_labels(context.inputs.labels).filter(~pl.col("is_thief"))
    barred = np.union1d(cleared["card_key"].to_numpy(), context.results.placeholders)
    seeds = _seeds(context).filter(~is_among(barred))
    links = pl.DataFrame(schema=LINK_SCHEMA)
    if obstacle := _obstacle(context):
        context.warnings.append(f"Groups cannot tell who rode together: {obstacle}.")
    else:
        pairs = find_pairs(context, seeds["card_key"].to_numpy(), barred)
        settings, evidence = context.job.groups, gather_evidence(context, pairs)
        scored = (_scored(found, seeds, settings.min_shared) for found in evidence)
        links = pl.concat([links, *scored]).filter(pl.col("score") >= settings.min_score)
    groups, links = _teams(links, seeds)
    context.publish("groups", groups)
    context.publish("links", links)
    context.notes.append(
        f"Groups that ride together: {groups['group'].n_unique():,}, of {groups.height:,} cards, "
        f"from {seeds.height:,} starting cards."
    )


def _obstacle(context: Context) -> str | None:
    if not context.job.records.has_fine_times:
        return "the times are coarser than a minute"
    counts = [day.label_count(kind) for day in context.window for kind in ("stop", "vehicle")]
    return "the records name no stops or vehicles" if set(counts) == {1} else None


def _seeds(context: Context) -> pl.DataFrame:
    """Return the cards to start from, in order, each with how far it is suspected and why."""
    results, found = context.results, [pl.LazyFrame(schema=SEED_SCHEMA)]
    known = context.inputs.labels.lazy().filter("is_thief")
    if context.job.scope == "incidents":
        known = known.filter(pl.col("origin") != "labels")
    found.append(known.select("card_key", suspicion=pl.lit(1.0), origin=pl.lit("label")))
    if (matches := results.table("matches")) is not None:
        # Team-mates share out a series' probability, so each is as suspect as all together.
        likely = matches.filter(pl.col("probability") >= MATCH_PROBABILITY, pl.col("present") > 1)
        together = pl.col("probability").sum().over("series")
        found.append(likely.select("card_key", suspicion=together, origin=pl.lit("match")))
    if part := results.part("leads"):
        leads = part.table("leads")
        suspicion = _lead_suspicion(leads, part.info["cards"], part.info["method"])
        top = leads.lazy().filter(pl.col("rank") <= context.job.groups.leads)
        found.append(top.select("card_key", suspicion=suspicion, origin=pl.lit("lead")))
    seeds = pl.concat(found).filter(pl.col("suspicion") >= context.job.groups.min_score)
    seeds = seeds.sort("card_key", "suspicion", "origin")
    return seeds.unique("card_key", keep="last", maintain_order=True).collect()


def _lead_suspicion(leads: pl.DataFrame, cards: int, method: str) -> pl.Expr:
    """Only a ranker that labels have taught can tell thieves from inspectors who work in pairs."""
    known = leads.filter(label="confirmed")["score"].to_numpy()
    if len(known) < FEWEST_TEACHERS or method == "paper":
        return pl.max_horizontal(
            suspicion * (pl.col("rank") <= max(places, share * cards))
            for suspicion, places, share in UNTAUGHT_TIERS
        )
    doubtful = min(DOUBTFUL_LOG_ODDS, float(np.quantile(known, 0.25)))
    return 1 / (1 + (doubtful - pl.col("score")).exp())


def _grade(amount: pl.Expr, enough: float) -> pl.Expr:
    """Rises from 0 towards 1, and is a half at `enough`."""
    return amount.clip(0) / (amount.clip(0) + enough)


def _scored(pairs: pl.DataFrame, seeds: pl.DataFrame, min_shared: int) -> pl.DataFrame:
    """A link is as strong as the weakest of five tests."""
    shared, days, suspicion = pl.col("shared"), pl.col("days"), pl.col("suspicion")
    pace = shared / days
    beyond_routine = _grade(shared - 1.5 * pl.col("expected"), min_shared - 1)
    varied = pl.min_horizontal(
        _grade(pl.col("hours"), 3),
        pl.max_horizontal(_grade(pl.col("routes"), 2), _grade(pl.col("stops"), 4)),
    )
    roaming = pl.max_horizontal(_grade(pace - 1, 2), _grade(pl.col("routes"), 6))
    # Couples and visitors set out together, and stay a while wherever they go.
    no_household = pl.max_horizontal(
        1 - 1.5 * pl.col("days_from_home") / days,
        pl.col("in_runs") / shared - ROUTINE_A_DAY / shared,
        pl.when(pace >= ROUTINE_A_DAY, pl.col("routes") + pl.col("stops") > 8).then(
            pl.max_horizontal(_grade(days, LONGEST_VISIT_DAYS + 1), suspicion - 0.3)
        ),
    )
    score = pl.min_horizontal(beyond_routine, varied, roaming, no_household, suspicion)
    return (
        pairs.join(seeds, "card_key")
        .with_columns(score=score.round(6))
        .select(LINK_SCHEMA.names())
        .cast(LINK_SCHEMA)
    )


def _split(links: pl.DataFrame) -> list[set[int]]:
    """Cut connected cards apart only where few boardings hold them together."""
    graph = nx.Graph()
    graph.add_weighted_edges_from(links.select("low", "high", "shared").rows())
    teams: list[set[int]] = []
    for cards in nx.connected_components(graph):
        if len(cards) < 4:
            teams.append(cards)
        else:
            joined = nx.Graph(graph.edges(sorted(cards), data=True))
            teams += nx.community.louvain_communities(joined, resolution=0.5, seed=0)
    return sorted(teams, key=lambda t: (-sum(w for _, w in graph.degree(t, "weight")), min(t)))


def _teams(links: pl.DataFrame, seeds: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split the graph of links into teams, numbered from the one with the most evidence."""
    ends = {"low": pl.min_horizontal(PAIR), "high": pl.max_horizontal(PAIR)}
    links = (
        links.with_columns(**ends)
        .sort("low", "high", "score", "card_key")
        .unique(list(ends), keep="last", maintain_order=True)
    )
    teams = _split(links) if links.height else []
    members = pl.DataFrame(
        [(number, card) for number, team in enumerate(teams, 1) for card in team],
        {"group": pl.Int32, "card_key": pl.UInt64},
        orient="row",
    )
    links = (
        links.join(members, "card_key")
        .join(members.rename({"card_key": PAIR[1]}), ["group", PAIR[1]])
        .select("group", *LINK_SCHEMA)
        .sort("group", "shared", *PAIR, descending=[False, True, False, False])
    )
    groups = (
        pl.concat(links.select("group", "score", "shared", card_key=end) for end in PAIR)
        .group_by("group", "card_key")
        .agg(pl.col("score", "shared").max(), links=pl.len().cast(pl.Int32))
        .join(seeds.select("card_key", "origin"), "card_key", "left")
        .with_columns(pl.col("origin").fill_null("partner"))
        .sort("group", "score", "card_key", descending=[False, True, False])
    )
    return groups, links


STAGE = Stage(
    build,
    reads=("groups", "labels", "scope", "leads.window_days", "records.time_resolution"),
    after=("quality", "leads", "matches"),
    applies=lambda job: job.scope != "places",
)
