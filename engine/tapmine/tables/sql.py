"""The SQL expressions that a job may give in place of a column."""

import re
from dataclasses import dataclass

import polars as pl

from tapmine.errors import InputError
from tapmine.tables.numbers import tidy_numbers

MAX_OPERATORS = 300  # Polars takes cubic time to parse a chain of them.
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")
_OPERATOR = re.compile(r"\|\||[-+*/%&|^]|\b(?:AND|OR)\b", re.IGNORECASE)
_NAME = r'(?:"([^"]+)"|(\w+))'
_NUMBER = r"(?:DOUBLE|FLOAT|REAL|DEC|NUMERIC|\w*INT(?!ERVAL))"
_CAST_TO_NUMBER = re.compile(rf"{_NAME}(?:\s+AS\s+|\s*::\s*){_NUMBER}", re.IGNORECASE)


@dataclass(frozen=True)
class Formula:
    expression: pl.Expr
    number_columns: frozenset[str]  # Those that it casts to a number.
    setting: str

    def evaluate(self, inputs: pl.DataFrame, path: str) -> pl.Series:
        inputs = inputs.with_columns(
            (pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String)
        )
        numbers = {
            name: tidy_numbers(inputs[name], f"{path}: {name}")
            for name in self.number_columns
            if inputs.schema.get(name) == pl.String
        }
        try:
            result = inputs.with_columns(**numbers).with_columns(**{self.setting: self.expression})
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            # Polars goes on to quote the values, which may be card ids.
            cause = str(error).splitlines()[0].split(" values: ")[0]
            raise InputError(
                f"{path}: the SQL of {self.setting} failed: {cause}. CSV cells are text: use "
                "CAST(x AS DOUBLE), or TRY_CAST to leave bad cells empty."
            ) from None
        return result[self.setting]


def parse_sql(sql: str, setting: str) -> Formula:
    if len(_OPERATOR.findall(_QUOTED.sub("", sql))) > MAX_OPERATORS:
        raise InputError(f"{setting}: over {MAX_OPERATORS} operators. Use IN (...) or CASE.")
    try:
        expression = pl.sql_expr(sql)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{setting}: not a Polars SQL expression: {error}") from None
    if expression.meta.has_multiple_outputs():
        raise InputError(f"{setting}: this SQL gives several columns. Write one.")
    casts = frozenset(quoted or bare for quoted, bare in _CAST_TO_NUMBER.findall(sql))
    return Formula(expression, casts, setting)
