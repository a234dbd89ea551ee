"""From a YAML file and `--set` overrides to a validated job."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tapmine.errors import InputError, suggest
from tapmine.job.schema import Job
from tapmine.job.yaml_file import MAX_YAML_DEPTH, parse_yaml, read_yaml

MOST_FAULTS = 50


def load_job(path: Path, overrides: Sequence[str] = ()) -> Job:
    """Read the job at `path`, whose own paths are relative to it."""
    try:
        return validate_job(read_settings(path, overrides), path)
    except ValidationError as error:
        raise InputError(describe_faults(error, Job, str(path))) from None


def validate_job(given: dict[str, Any], path: Path) -> Job:
    return Job.model_validate(given, context={"folder": path.absolute().parent})


def read_settings(path: Path, overrides: Sequence[str]) -> dict[str, Any]:
    given = read_yaml(path)
    if given is None:
        given = {}
    if not isinstance(given, dict):
        raise InputError(f"{path}: a job is YAML with keys such as `records: {{path: rides.csv}}`.")
    for override in overrides:
        _apply(given, override)
    return given


def _apply(job: dict[str, Any], override: str) -> None:
    dotted, equals, text = override.partition("=")
    *parents, last = keys = dotted.strip().split(".")
    if not equals or not all(keys) or len(keys) > MAX_YAML_DEPTH:
        raise InputError(f"--set {override}: write key.path=value, such as leads.top=50.")
    section = job
    for key in parents:
        inner = section.get(key)
        if not isinstance(inner, dict):
            is_bare_path = inner is not None and last != "sql"
            section[key] = {"path": inner} if is_bare_path else {}
        section = section[key]
    section[last] = parse_yaml(text.encode(errors="surrogateescape"), f"--set {dotted}")


def describe_faults(error: ValidationError, model: type[BaseModel], where: str) -> str:
    """Return a line for each fault that pydantic found."""
    faults = error.errors()[:MOST_FAULTS]
    return "\n".join(dict.fromkeys(f"{where}: {_describe(fault, model)}" for fault in faults))


def _describe(fault: ErrorDetails, model: type[BaseModel]) -> str:
    # Pydantic adds the name of each alternative of a union to the location.
    keys = [str(k) for k in fault["loc"] if not (k in ("str", "bool", "Sql") or "[" in str(k))]
    if fault["type"] == "extra_forbidden":
        key = str(fault["loc"][-1])
        parents = keys[:-1] if keys[-1:] == [key] else keys
        hint = suggest(key, _keys_under(model, parents))
        return f"unknown key {'.'.join([*parents, key])}. {hint}"
    setting = ".".join(keys)
    if fault["type"] == "missing":
        return f"{setting}{'.path' * (setting == 'records')} is required. Add it."
    problem = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "model_type":
        problem = f"expected keys such as {', '.join(_keys_under(model, keys)[:4])}"
    found = "" if isinstance(fault["input"], dict) else f" is {fault['input']!r:.60}"
    return f"{setting}{found}: {problem[0].lower()}{problem[1:]}{'.' * (problem[-1] != '?')}"


def _keys_under(model: type[BaseModel], keys: Sequence[str]) -> list[str]:
    for key in keys:
        if key in model.model_fields:
            model = section_in(model.model_fields[key].annotation) or model
    return list(model.model_fields)


def section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)
