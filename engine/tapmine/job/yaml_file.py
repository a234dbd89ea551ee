"""YAML that a user wrote, read within limits."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from tapmine.errors import InputError

MAX_YAML_BYTES = 1_000_000
MAX_YAML_VALUES = 100_000
MAX_YAML_DEPTH = 30
# To YAML a no-break space is a letter, so in an indent or after a key it changes the meaning.
NO_BREAK_SPACE = re.compile(rb"""(?:[^#"']*:)? *(?:- *)?\xc2\xa0""")


class _Composer(Composer):
    """Counts each alias as all that it stands for, and stops at the limit."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.values = 0
        self.sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        before = self.values
        node = super().compose_node(parent, index)
        self.values += self.sizes.get(id(node), 1)
        self.sizes.setdefault(id(node), self.values - before)
        if self.values > MAX_YAML_VALUES:
            raise _TooLargeError
        return node


class _TooLargeError(Exception):
    pass


class _Constructor(SafeConstructor):
    """Keeps the spelling of a code such as `01`, and of a folder such as `2024-03-01`."""

    def whole_number(self, node: Any) -> Any:
        return node.value if re.fullmatch(r"0\d+", node.value) else self.construct_yaml_int(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.whole_number)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def read_yaml(path: Path) -> Any:
    """Read a YAML 1.2 file."""
    try:
        with path.open("rb") as file:
            return parse_yaml(file.read(MAX_YAML_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a YAML file.") from None


def parse_yaml(text: bytes, where: str) -> Any:
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"{where}: over 1 MB, which is too large for a YAML file of settings.")
    for number, row in enumerate(text.splitlines(), 1):
        if NO_BREAK_SPACE.match(row):
            raise InputError(
                f"{where}, line {number}: a no-break space, as in text copied from a web page. "
                "Type the spaces again."
            )
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer, yaml.Constructor, yaml.max_depth = _Composer, _Constructor, MAX_YAML_DEPTH
    try:
        return _unshared(yaml.load(text), MAX_YAML_DEPTH)
    except _TooLargeError, MaxDepthExceededError, RecursionError:
        raise InputError(
            f"{where}: over {MAX_YAML_VALUES:,} keys and values, or {MAX_YAML_DEPTH} levels. "
            "Use fewer."
        ) from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = str(getattr(error, "problem", None) or error).partition("\n")[0]
        raise InputError(
            f"{where}{line}: not valid YAML: {problem}. Save it as UTF-8, indent with spaces, "
            "and put single quotes round values that hold *, %, :, # or \\."
        ) from None


def _unshared(value: Any, depth: int) -> Any:
    """Expand aliases, so that an override changes one place."""
    if depth < 0:
        raise _TooLargeError
    if isinstance(value, dict):
        return {key: _unshared(inner, depth - 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_unshared(item, depth - 1) for item in value]
    return value
