"""What every section of a job is made from."""

import codecs
import glob
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

SECONDS_IN = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Section(BaseModel):
    """Frozen, and refuses unknown keys. A key with no value takes its default."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = cls.model_fields
            return {k: v for k, v in given.items() if v is not None or k not in known}
        return given


def _beside_job(path: str, info: ValidationInfo) -> str:
    if "\0" in path or not path.strip():
        raise ValueError("this is not a path")
    if "://" in path:
        return path
    folder = (info.context or {}).get("folder") or Path.cwd()
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


def _pattern_beside_job(path: str, info: ValidationInfo) -> str:
    whole = _beside_job(path, info)
    if "://" in path or os.path.exists(whole) or not glob.has_magic(path):
        return whole
    # Brackets in the job's own folder are not part of the pattern.
    folder = glob.escape(_beside_job(".", info))
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


def _as_list(given: Any) -> Any:
    items = given if isinstance(given, list | tuple) else [given]
    return [str(item).lower() if isinstance(item, bool) else item for item in items]


def _as_seconds(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+)", given.strip().lower())
    if not found or found[2] not in SECONDS_IN:
        raise ValueError("write a length of time such as 30s, 15min or 1h")
    return float(found[1]) * SECONDS_IN[found[2]]


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


JobPath = Annotated[str, AfterValidator(_beside_job)]
Pattern = Annotated[str, AfterValidator(_pattern_beside_job)]
Words = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Seconds = Annotated[float, BeforeValidator(_as_seconds), Field(gt=0)]
AnyCase = BeforeValidator(_lower)


class Sql(Section):
    sql: str = Field(max_length=10_000, description="A Polars SQL expression.")


class Table(Section):
    """Where a table is and how to read it. A bare path stands for `{path: ...}`."""

    path: Annotated[tuple[Pattern, ...], BeforeValidator(_as_list)] = Field(
        min_length=1, description="A file, folder, glob or list of them."
    )
    columns: dict[str, str | Sql] = Field(
        default={},
        description="Role: source column, or `{sql: ...}`. A role defaults to its own name.",
    )
    encoding: str = Field(default="utf-8", description="Text encoding of CSV files.")
    header: bool | tuple[str, ...] = Field(
        default=True,
        description="`false` if a CSV has no header (columns are then `column_1`, `column_2`, "
        "...), or the list of names to give its columns.",
    )
    crs: str | None = Field(
        default=None, description="Projection of `lon` (x) and `lat` (y), such as `EPSG:3414`."
    )
    time_format: str | None = Field(
        default=None, description="strftime pattern, needed only where the spelling is ambiguous."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | list | tuple) else given

    @field_validator("columns", mode="before")
    @classmethod
    def _drop_empty_roles(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {role: source for role, source in given.items() if source is not None}
        return given

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError, ValueError:
            raise ValueError("not a text encoding; try utf-8, utf-16, cp1252 or gbk") from None
        return codecs.lookup(name).name
