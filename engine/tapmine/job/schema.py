"""The whole job."""

import datetime as dt
import re
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator

from tapmine.errors import suggest
from tapmine.job.base import AnyCase, JobPath, Section, Table
from tapmine.job.detect import Detect
from tapmine.job.evaluate import Evaluate
from tapmine.job.features import Features
from tapmine.job.groups import Groups
from tapmine.job.leads import Leads
from tapmine.job.matches import Matches
from tapmine.job.monitor import Monitor
from tapmine.job.network import NetworkSettings
from tapmine.job.outliers import Outliers
from tapmine.job.paper import Paper
from tapmine.job.records import Records
from tapmine.job.resources import Resources
from tapmine.job.risks import Risks
from tapmine.job.series import Series


class Job(Section):
    records: Records = Field(description="The fare records.")
    timezone: str | None = Field(
        default=None,
        description="The city's zone, such as `Asia/Shanghai`: that of service days, and of times "
        "written without an offset. Without it clocks never change.",
    )
    day_starts_at: dt.time = Field(
        default=dt.time(3), description="Local time at which a service day begins."
    )
    network: NetworkSettings = Field(default=NetworkSettings(), description="Stops and places.")
    labels: Table | None = Field(
        default=None, description="`card_id`, `label` (1 thief, 0 cleared); optional `day`."
    )
    incidents: Table | None = Field(default=None, description="Reported thefts.")
    scope: Annotated[Literal["everyone", "incidents", "places"], AnyCase] = Field(
        default="everyone",
        description="`everyone` ranks all cards by behaviour. `incidents` names a card only "
        "through reported thefts. `places` puts no card in any output.",
    )
    features: Features = Field(default=Features(), description="The numbers in the features.")
    leads: Leads = Field(default=Leads(), description="The ranked list.")
    detect: Detect = Field(default=Detect(), description="How cards are ranked.")
    paper: Paper = Field(default=Paper(), description="The paper's two steps.")
    monitor: Monitor = Field(default=Monitor(), description="Alarms on cards and places.")
    groups: Groups = Field(default=Groups(), description="Cards that ride together.")
    series: Series = Field(default=Series(), description="Reports of one offender.")
    matches: Matches = Field(default=Matches(), description="Cards that fit a series.")
    risks: Risks = Field(default=Risks(), description="Where and when to patrol.")
    outliers: Outliers = Field(
        default=Outliers(), description="Classical outliers among card-days."
    )
    evaluate: Evaluate = Field(default=Evaluate(), description="The comparison of detectors.")
    retention_days: int | None = Field(
        default=None, ge=1, le=36600, description="Keep only this many of the latest days."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds every sample and model.")
    resources: Resources = Field(default=Resources(), description="Memory, threads and machines.")
    workspace: JobPath = Field(
        default="out", validate_default=True, description="Folder for everything a run stores."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except KeyError, ValueError, OSError:
            zones = available_timezones() - {"localtime"}
            hint = suggest(name, zones)
            hint = hint if len(hint) < 200 else "Write one such as Europe/Paris."
            raise ValueError(f"not a time zone. {hint}") from None
        if name == "localtime":
            raise ValueError("name the city's zone, such as Europe/Paris, not the host's")
        return name

    @field_validator("workspace")
    @classmethod
    def _on_a_file_system(cls, path: str) -> str:
        if "://" in path:
            raise ValueError("name a folder; only records can be read from an address")
        return path

    @field_validator("day_starts_at", mode="before")
    @classmethod
    def _clock_time(cls, given: Any) -> Any:
        if isinstance(given, dt.time):
            return given
        found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(given).strip())
        if not found:
            raise ValueError('write a time of day such as "03:00"')
        return dt.time(int(found[1]), int(found[2]))
