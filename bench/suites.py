"""The benchmarks of whole commands. Every time includes starting Python, reading and writing."""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import partial

import polars as pl

from bench.answers import new_thieves, revealed, same_features, same_rides
from bench.harness import ROOT, Timing, Trial, clear, header, once, python, row, rows, tapmine
from tapmine import open as open_job

DAYS = 21
FEATURES, LEADS = ("--until", "features"), ("--until", "leads")
CASEWORK = ("series", "matches", "groups", "rider_types", "risks")
# PyArrow, which parses times several times as fast as Polars does.
TYPED_PARSE = (
    "import pyarrow.csv; pyarrow.set_cpu_count(pl.thread_pool_size()); pyarrow.csv.read_csv(path)"
)
MONITORING = ("changes", "flows", "surges")


def records_of(job):
    return pl.scan_parquet(job.parent / "records")


def count(job):
    return records_of(job).select(pl.len()).collect().item()


def bare_read(bench, job, reader):
    code = (
        f"import glob, os; os.environ['POLARS_MAX_THREADS'] = '{bench.threads}'\n"
        f"import polars as pl\nfor path in glob.glob('{job.parent}/records/*'): {reader}"
    )
    return Trial([python(code)])


def features(bench):
    """Features, export included, against Polars and DuckDB."""
    job = bench.city("rides", bench.rides, DAYS)
    ours, theirs = bench.work / "features.parquet", bench.work / "peer.parquet"
    header(f"Features from {count(job):,} rides, written to Parquet", "Times tapmine")
    threads, agreed = f"resources.threads={bench.threads}", set()
    export = tapmine("export", job, "features", ours, "--set", threads)
    api = f"import tapmine; p = tapmine.open('{job}', ['{threads}'])"
    api += f"; p.run('features'); p.export('features', '{ours}')"

    def empty():
        clear(job)
        ours.unlink(missing_ok=True)

    def check():
        revealed(job, "features").sink_parquet(ours)
        agreed.add(same_features(pl.scan_parquet(ours), pl.scan_parquet(theirs)))

    trials = {
        "tapmine": Trial([bench.run(job, *FEATURES), export], empty),
        "tapmine from Python": Trial([python(api)], empty),
        "Polars": bench.peer("polars_features", job, theirs, check=check),
        "DuckDB": bench.peer("duckdb_features", job, theirs, check=check),
        "The floor: decode the Parquet": bare_read(bench, job, "pl.read_parquet(path)"),
    }
    found = rows(bench.in_turns(trials))
    print(f"\nAll three agree on every value of {agreed.pop():,} card-days.")
    return {name: found[name] for name in ("tapmine", "Polars", "DuckDB")}


def fastmob(bench):
    """One feature that fastmob computes too."""
    job, output = bench.city("rides", bench.rides, DAYS), bench.work / "peer.parquet"
    header(f"`boarding_stops` from {count(job):,} rides", "Times tapmine")
    trials = {
        "tapmine: `run --until features`, all 13": bench.fresh(job, *FEATURES),
        "fastmob: that one alone": bench.peer("fastmob_stops", job, output),
    }
    rows(bench.in_turns(trials))
    same_features(
        revealed(job, "features").select("card_id", "day", "boarding_stops"),
        pl.scan_parquet(output),
    )


def leads(bench):
    """Records to leads, against Polars with scikit-learn or with a NumPy scorer."""
    job, output = bench.city("rides", bench.rides, DAYS), bench.work / "leads.parquet"
    header(f"From {count(job):,} rides to leads", "Times tapmine")
    thieves = []

    def ours():
        thieves.append(new_thieves(job, revealed(job, "leads").collect()["card_id"]))

    def theirs():
        thieves.append(new_thieves(job, pl.read_parquet(output)["card_id"]))

    papers = ("--set", "detect.method=paper")
    trials = {
        "tapmine": bench.fresh(job, *LEADS, check=ours),
        "tapmine, the paper's method": bench.fresh(job, *LEADS, *papers, check=ours),
        "Polars + NumPy scorer": bench.peer("sklearn_leads", job, output, "--numpy", check=theirs),
        "Polars + scikit-learn": bench.peer("sklearn_leads", job, output, check=theirs),
    }
    found = rows(bench.in_turns(trials))
    print("\nThieves among the first 200 unlabelled leads of each:", thieves)
    return found


def stages(bench):
    """What monitoring and casework add to a run."""
    job = bench.city("rides", bench.rides, DAYS)
    header(f"A whole run on {count(job):,} rides")
    whole = row("`run`", bench.measure(bench.run(job), before=lambda: clear(job)))
    seconds = {step["stage"]: step["seconds"] for step in json.loads(whole.output)["steps"]}
    print("\nSeconds by stage:", seconds)
    for name, group in (("Monitoring", MONITORING), ("Casework", CASEWORK)):
        spent = sum(seconds[stage] for stage in group)
        print(f"{name} adds {spent / (whole.seconds - spent):.0%} to the rest of the run.")


def inputs(bench):
    """Text ids, CSV, one file, and the other layouts."""
    job = bench.city("rides", bench.rides, DAYS)
    header(f"`run --until features` on {count(job):,} rides in other forms", "Times the first")
    expected, by_card = bench.work / "features.parquet", bench.work / "by-card.parquet"
    records_of(job).sort("card_id").sink_parquet(by_card)
    in_one = ("--set", f"records.path={by_card}", "--set", "resources.memory=1GB")
    others = {
        name: bench.city(options[-1].strip("-"), bench.rides, DAYS, *options)
        for name, options in (
            ("Every id as text", ["--text-ids"]),
            ("CSV", ["--format", "csv"]),
            ("Taps, two a ride", ["--layout", "taps"]),
            ("Boardings, with exits inferred", ["--layout", "boardings"]),
        )
    }

    def keep():
        revealed(job, "features").sink_parquet(expected)

    def check(job):
        if open_job(job).job.records.layout == "rides":
            same_features(revealed(job, "features"), pl.scan_parquet(expected))

    first, parse = "Daily Parquet files, integer ids", "A bare typed parse of the CSV"
    trials = {
        first: bench.fresh(job, *FEATURES, check=keep),
        "One file sorted by card, in 1 GB": bench.fresh(
            job, *FEATURES, *in_one, check=partial(check, job)
        ),
        **{
            name: bench.fresh(other, *FEATURES, check=partial(check, other))
            for name, other in others.items()
        },
        parse: bare_read(bench, others["CSV"], TYPED_PARSE),
    }
    # Other workspaces would crowd the records out of the system's cache.
    clear_all = partial(clear, job, *others.values())
    found = rows(bench.in_turns({name: replace(t, before=clear_all) for name, t in trials.items()}))
    extra_seconds = found["CSV"].seconds - found[first].seconds
    print(f"\nCSV costs {extra_seconds / found[parse].seconds:.2f} bare parses more.")


def pairing(bench):
    """Taps to rides, against Polars and DuckDB."""
    found = {}
    for rides, days in ((bench.rides // 2, DAYS), (500, 1)):
        job = bench.city("clean-taps", rides, days, "--layout", "taps", "--clean")
        header(f"Pairing {count(job):,} taps", "Times tapmine")
        found[days] = rows(bench.in_turns(_pairing_trials(bench, job)))
    header("The first less the second, which is nearly all start-up", "Times tapmine")
    rows({n: replace(t, seconds=t.seconds - found[1][n].seconds) for n, t in found[DAYS].items()})


def _pairing_trials(bench, job):
    output = bench.work / "peer.parquet"
    rides_only = [sys.executable, "-m", "bench.rides_only", *bench.run(job, *FEATURES)[3:]]

    def check():
        same_rides(revealed(job, "rides"), pl.scan_parquet(output))

    return {
        "tapmine, to stored rides": Trial([rides_only], lambda: clear(job)),
        "tapmine, with the features too": bench.fresh(job, *FEATURES),
        "Polars": bench.peer("polars_pairing", job, output, check=check),
        "DuckDB": bench.peer("duckdb_pairing", job, output, check=check),
    }


def growth(bench):
    """Threads, ten times the input, and one more night."""
    rides = 5 * bench.rides
    small, job = (bench.city("rides", size, 61) for size in (rides // 10, rides))
    header(f"`run --until leads` on {count(job):,} rides over 61 days", "Times the first")
    trials = {
        f"{bench.threads} threads": bench.fresh(job, *LEADS),
        "One thread": bench.fresh(job, *LEADS, "--set", "resources.threads=1"),
    }
    # Only these two take turns, so that each starts from what a large run has just left.
    whole, _ = rows(bench.in_turns(trials)).values()
    tenth = bench.measure(bench.run(small, *LEADS), before=lambda: clear(small))
    row("A tenth of the cards", tenth, whole)
    expected = revealed(job, "leads").collect()
    digest = revealed(job, "features").select(pl.struct(pl.all()).hash().sum())
    expected_digest = digest.collect().item()
    last = sorted((job.parent / "records").iterdir())[-1]

    def sixty_days():
        clear(job)
        held = last.rename(job.parent / last.name)
        try:
            once(bench.run(job, *LEADS))
        finally:
            held.rename(last)

    row("The 61st day added to 60", bench.measure(bench.run(job, *LEADS), before=sixty_days), whole)
    digest = revealed(job, "features").select(pl.struct(pl.all()).hash().sum())
    if (
        not revealed(job, "leads").collect().equals(expected)
        or digest.collect().item() != expected_digest
    ):
        raise SystemExit("Night by night differs from a fresh run.")
    row("The stages after the leads", once(bench.run(job)), whole)
    row("Nothing to do", bench.measure(bench.run(job)), whole)


def commands(bench):
    """Every command on 10,000 rides, and a first demo."""
    job, out = bench.city("rides", 10_000, 14, "--thief-one-in", 100), bench.work / "out.csv"
    header(f"Each command on {count(job):,} rides")
    row("`--help`", bench.measure(tapmine("--help")))
    for name, options in (("`run --until leads`", LEADS), ("`run`", ())):
        row(name, bench.measure(bench.run(job, *options), before=lambda: clear(job)))
    card = open_job(job).table("leads").collect()["card"][0]
    table, reports = bench.work / "table.parquet", job.parent / "incidents.csv"
    open_job(job).export("features", table)
    seen = pl.read_csv(job.parent / "stops.csv").select(
        "lat", "lon", time=pl.datetime(2025, 3, 3) + pl.duration(minutes=pl.int_range(pl.len()))
    )
    seen.write_csv(bench.work / "sightings.csv")
    for arguments in (
        ("check", job),
        ("status", job),
        ("export", job, "rides", out),
        ("explain", job, card),
        ("verdict", job, card, "cleared"),
        ("report", job, bench.work / "report.html"),
        ("init", job.parent / "records", "-o", bench.work / "proposed.yaml"),
        ("thresholds",),
        ("bayes", ROOT / "configs" / "casework" / "taxis.yaml", "--target", "taxi"),
        ("forget", job, card),
        ("outliers", table, "--columns", "rides,travel_seconds", "--method", "lof", "-o", out),
        ("changepoints", table, "--value", "rides", "--by", "card", "--method", "cusum", "-o", out),
        ("cluster", reports, "-o", out),
        ("sightings", bench.work / "sightings.csv", "-o", out),
    ):
        once(tapmine(*arguments))
        row(f"`{arguments[0]}`", bench.measure(tapmine(*arguments)))
    with tempfile.TemporaryDirectory() as empty:
        first = once(tapmine("demo", f"{empty}/demo"), env={"NUMBA_CACHE_DIR": empty})
        row("A first `demo` (20,000 cards), compiling included", first)
        row("`evaluate` on the demo", once(tapmine("evaluate", f"{empty}/demo/job.yaml")))


def paper(bench):
    """The paper's 1.6 billion records in 4 GB. It needs about 75 GB of disk."""
    options = (*LEADS, "--set", "leads.window_days=91", "--set", "resources.memory=4GB")
    small, folder = bench.city("rides", bench.rides, DAYS), bench.work / "paper"
    header("Records to leads, scoring every day", "Cost a record")
    base = bench.measure(bench.run(small, *options), before=lambda: clear(small))
    row(f"{count(small):,} records", base, base)
    size = ("--cards", 6_000_000, "--days", 91, "--activity", 2.9, "--seed", bench.seed)
    try:
        once(tapmine("simulate", folder, *size))
        job = folder / "job.yaml"
        large = once(bench.run(job, *options))
        row(f"{count(job):,} records", large, Timing(base.seconds * count(job) / count(small), 0))
        print(
            "\nSeconds by stage:",
            {s["stage"]: s["seconds"] for s in json.loads(large.output)["steps"]},
        )
        input_bytes = sum(path.stat().st_size for path in (folder / "records").iterdir())
        stored_bytes = open_job(job).status().disk_bytes
        print(f"Input {input_bytes / 1e9:.1f} GB; workspace {stored_bytes / 1e9:.1f} GB.")
        found = new_thieves(job, revealed(job, "leads").collect()["card_id"])
        print(f"Thieves among the first 200 unlabelled leads: {found}.")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
