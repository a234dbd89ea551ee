"""Join the regions and hours that one crowd touches into one event."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tapmine.monitor.alarms import Alarm
from tapmine.monitor.crowds import Scan
from tapmine.monitor.traffic import Traffic
from tapmine.network.model import Network
from tapmine_kernels.features import HOURS
from tapmine_kernels.units import DAY_MS, HOUR_MS

KINDS = ("volcano", "black_hole")  # By side.
JOINS_FROM = 0.5  # Of the threshold.
NEAREST_REGIONS = 8
MOST_CELLS = 2000  # More than any day's crowds; it bounds the work on a day of bad data.
ECHO_RATIO, ECHO_SHARE = 3, 0.25


@dataclass(frozen=True)
class Neighbours:
    """Regions are neighbours if one is among the other's nearest, or next on a route."""

    network: Network

    @cached_property
    def _stops(self) -> pl.DataFrame:
        return self.network.places(self.network.stops["stop_id"])

    @cached_property
    def _centres(self) -> tuple[pl.Series, np.ndarray]:
        located = self._stops.drop_nulls(["lat", "lon"])
        centres = located.group_by("region").agg(pl.col("lat", "lon").median()).sort("region")
        lat, lon = centres["lat"].to_numpy(), centres["lon"].to_numpy()
        return centres["region"], lon * np.cos(np.radians(lat[:1])) + 1j * lat

    @cached_property
    def _links(self) -> pl.DataFrame:
        regions = self._stops.select("station", "region").unique("station", keep="first")
        along = self.network.patterns.join(regions, "station", maintain_order="left")
        same = (pl.col("route", "pattern") == pl.col("route", "pattern").shift()).name.keep()
        return along.select("region", next=pl.col("region").shift()).filter(
            along.select(pl.all_horizontal(same)).to_series()
        )

    def among(self, regions: list[str]) -> set[tuple[str, str]]:
        links = self._links.filter(pl.col("region").is_in(regions), pl.col("next").is_in(regions))
        pairs = set(links.iter_rows())
        names, points = self._centres
        for place in names.is_in(regions).arg_true():
            away = np.abs(points - points[place])
            reach = np.partition(away, rank := min(NEAREST_REGIONS, len(away) // 4))[rank]
            pairs |= {(names[place], near) for near in names.filter(away <= reach)}
        return pairs | {(b, a) for a, b in pairs} | {(name, name) for name in regions}


def find_events(scan: Scan, threshold: float, neighbours: Neighbours) -> list[Alarm]:
    """Grow each alarm over the neighbouring regions and hours that are high too."""
    if not (scan.evidence >= threshold).any():
        return []
    day, names = scan.today.day, scan.today.day.regions()[1]
    high = np.flatnonzero(scan.evidence >= JOINS_FROM * threshold)
    high = high[np.argsort(-scan.evidence[high], kind="stable")[:MOST_CELLS]]
    places = np.column_stack(np.unravel_index(scan.cells[high], scan.counts.shape)).tolist()
    left = dict(zip(map(tuple, places), scan.evidence[high].tolist(), strict=True))
    codes = {names[region]: region for region, _, _ in left}
    near: dict[int, list[int]] = {region: [] for region in codes.values()}
    for a, b in neighbours.among(list(codes)):
        if a in codes and b in codes:
            near[codes[a]].append(codes[b])
    times = (day.number * DAY_MS + day.start_ms + HOUR_MS * np.arange(HOURS + 1)).tolist()
    events = []
    for peak in sorted(left, key=left.__getitem__, reverse=True):
        if left.get(peak, 0) < threshold:
            continue
        members, side = [(peak, left.pop(peak))], peak[2]
        for (region, hour, _), _ in members:
            around = ((other, hour + step, side) for other in near[region] for step in (-1, 0, 1))
            members += [(cell, left.pop(cell)) for cell in around if cell in left]
        regions = sorted({cell[0] for cell, _ in members})
        hours = slice(min(c[1] for c, _ in members), max(c[1] for c, _ in members) + 1)
        observed = scan.counts[regions, :, side].sum(axis=0)
        expected = scan.usual[regions, :, side].sum(axis=0) * scan.scale[:, side]
        statistic = np.zeros(HOURS)
        for (_, hour, _), evidence in members:
            statistic[hour] = max(statistic[hour], evidence)
        events.append(
            Alarm(
                place=names[peak[0]],
                time=times[peak[1]],
                kind=KINDS[side],
                place_type="region",
                day=day.number,
                started=times[hours.start],
                ended=times[hours.stop],
                places=names.gather(regions).to_list(),
                observed=int(observed[hours].sum()),
                expected=expected[hours].sum(),
                statistic=members[0][1],
                threshold=threshold,
                chart_time=times[:24],
                chart_observed=observed[:24].tolist(),
                chart_expected=expected[:24].tolist(),
                chart_statistic=statistic[:24].tolist(),
            )
        )
    return events


def without_echoes(events: list[Alarm], traffic: Traffic) -> list[Alarm]:
    """Drop the places where a far stronger event's crowd comes from, changes lines or goes home.

    `events` are strongest first. An echo's own traffic leads to that event, or to another echo.
    """
    if len(events) < 2:
        return events
    flows = traffic.part.table("flows").with_columns(pl.col("time").to_physical())
    kept: list[Alarm] = []
    reached: list[tuple[Alarm, float]] = []  # Each with the statistic of the crowd's own event.
    for event in events:
        during = flows.filter(
            pl.col("time").is_between(event.started - HOUR_MS, event.ended, closed="left")
        )
        partners: Counter[str] = Counter()
        for here, there in (("origin", "destination"), ("destination", "origin")):
            rides = during.filter(pl.col(here).is_in(event.places)).group_by(there)
            partners.update(dict(rides.agg(pl.col("rides").sum()).iter_rows()))
        sources = [
            (sum(partners[place] for place in other.places), strength)
            for other, strength in reached
            if strength >= ECHO_RATIO * event.statistic
            and other.started <= event.ended
            and event.started <= other.ended
        ]
        # A rush that only moves to another hour has no excess, and is no echo for that.
        needed = max(ECHO_SHARE * (event.observed - event.expected), 1)
        is_echo = sum(rides for rides, _ in sources) >= needed
        reached.append((event, max(s for _, s in sources) if is_echo else event.statistic))
        kept += [] if is_echo else [event]
    return kept
