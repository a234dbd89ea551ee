"""Time whole processes on simulated cities, and print what was measured."""

import compileall
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

import psutil

ROOT = Path(__file__).resolve().parents[1]
RIDES_PER_CARD_DAY = 1.67
# A process that takes this long is timed once: noise is small beside it.
LONG_SECONDS = 40


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    runs: int = 1
    output: str = ""


@dataclass(frozen=True)
class Trial:
    """Commands that are timed as one. `check` looks at what their first run left."""

    commands: list[list[str]]
    before: Callable[[], object] = lambda: None
    check: Callable[[], object] = lambda: None


def tapmine(*arguments):
    return [sys.executable, "-m", "tapmine", *map(str, arguments)]


def python(code):
    return [sys.executable, "-c", code]


def once(*commands, env=None):
    """Run the commands in turn. The peak is the system's count of resident memory."""
    seconds, peak_bytes = 0.0, 0
    for command in commands:
        # A small go-between starts it, because a child inherits its parent's peak.
        with tempfile.NamedTemporaryFile("r") as usage:
            launcher = [sys.executable, "-S", str(ROOT / "bench" / "launch.py"), usage.name]
            done = subprocess.run(
                [*launcher, *command],
                cwd=ROOT,
                env=os.environ | (env or {}),
                capture_output=True,
                text=True,
            )
            if done.returncode:
                raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
            took, peak = usage.read().split()
        seconds, peak_bytes = seconds + float(took), max(peak_bytes, int(peak))
    return Timing(seconds, peak_bytes, output=done.stdout)


@dataclass(frozen=True)
class Bench:
    work: Path
    seed: int
    threads: int
    repeats: int
    rides: int

    def city(self, name, rides, days, *options):
        """Simulate about `rides` rides, unless that is done, and return the job."""
        cards = max(100, round(rides / days / RIDES_PER_CARD_DAY))
        folder = self.work / f"{name}-{cards}-{days}-{self.seed}"
        if not (folder / "job.yaml").exists():
            size = ("--cards", cards, "--days", days, "--activity", RIDES_PER_CARD_DAY)
            once(tapmine("simulate", folder, *size, "--seed", self.seed, *options))
        return folder / "job.yaml"

    def in_turns(self, trials):
        """Time each trial, round by round, so that a slow spell of the machine falls on all."""
        runs = {name: [] for name in trials}
        for _ in range(self.repeats):
            for name, trial in trials.items():
                if runs[name] and runs[name][0].seconds > LONG_SECONDS:
                    continue
                trial.before()
                os.sync()  # So that no run pays for writing out an earlier one's files.
                runs[name].append(once(*trial.commands))
                if len(runs[name]) == 1:
                    trial.check()
        return {name: _summary(timings) for name, timings in runs.items()}

    def measure(self, *commands, before=lambda: None):
        return self.in_turns({"": Trial(commands, before)})[""]

    def run(self, job, *options):
        threads = f"resources.threads={self.threads}"
        return tapmine("run", job, "--json", "--set", threads, *options)

    def fresh(self, job, *options, check=lambda: None):
        """A run on an empty workspace."""
        return Trial([self.run(job, *options)], lambda: clear(job), check)

    def peer(self, name, job, output, *options, check=lambda: None):
        arguments = (name, job.parent, output, self.threads, *options)
        command = [sys.executable, "-m", "bench.peers", *map(str, arguments)]
        return Trial([command], lambda: output.unlink(missing_ok=True), check)

    def warm_up(self):
        """Compile every kernel, and the source as installing it would."""
        for folder in ("engine", "kernels", "bench/peers"):
            compileall.compile_dir(ROOT / folder, quiet=1)
        for layout in ("rides", "taps", "boardings"):
            job = self.city(f"warm-{layout}", 200_000, 16, "--layout", layout)
            export = tapmine("export", job, "features", self.work / "warm.parquet")
            once(self.run(job, "--rebuild"), export, self.run(job, "--set", "detect.method=paper"))

    def describe(self):
        cpu = next(
            (line.split(":")[1].strip() for line in _cpu_lines() if "model name" in line),
            platform.processor(),
        )
        libraries = ("polars", "numba", "duckdb", "scikit-learn")
        return (
            f"{time.strftime('%Y-%m-%d')}; {cpu}, {self.threads} threads, "
            f"{psutil.virtual_memory().total / 1e9:.0f} GB; Python {platform.python_version()}, "
            f"{', '.join(f'{name} {version(name)}' for name in libraries)}; seed {self.seed}."
        )


def _summary(timings):
    seconds = median(timing.seconds for timing in timings)
    peak_bytes = max(timing.peak_bytes for timing in timings)
    return Timing(seconds, peak_bytes, len(timings), timings[-1].output)


def _cpu_lines():
    info = Path("/proc/cpuinfo")
    return info.read_text().splitlines() if info.exists() else []


def clear(*jobs):
    for job in jobs:
        shutil.rmtree(job.parent / "out", ignore_errors=True)


def header(title, ratio="Ratio"):
    print(
        f"\n{title}\n\n| Work | Seconds | {ratio} | Peak MB | Runs |\n|---|--:|--:|--:|--:|",
        flush=True,
    )


def row(name, timing, base=None):
    ratio = f"{timing.seconds / base.seconds:.2f}" if base else ""
    cells = (name, f"{timing.seconds:.2f}", ratio, f"{timing.peak_bytes / 1e6:,.0f}", timing.runs)
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return timing


def rows(timings):
    """Print each against the first."""
    for name, timing in timings.items():
        row(name, timing, next(iter(timings.values())))
    return timings
