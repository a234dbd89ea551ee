"""The editable list of witnesses' words, and finding those words in a cell."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
lazy from rapidfuzz import process
lazy from rapidfuzz.distance import OSA

from tapmine.errors import InputError
from tapmine.job.base import Section, Words
from tapmine.job.load import describe_faults
from tapmine.job.yaml_file import read_yaml
from tapmine.presets import presets_dir

LONGEST_PHRASE_WORDS = 4
ROLE_WORDS = frozenset(("suspect", "suspects", "offender", "offenders", "desc", "description"))


class Synonyms(Section):
    gaps: Words = Field(default=(), description="Cells that say nothing.")
    columns: dict[str, Words] = Field(default={}, description="Trait: other names of its column.")
    ranges: dict[str, dict[str, tuple[float, float]]] = Field(
        default={}, description="Trait: word: the range that it means."
    )
    words: dict[str, dict[str, Words]] = Field(
        default={}, description="Trait: value: other ways to write it."
    )

    def traits_of(self, column: str) -> list[str]:
        """Return the traits that a column of this name describes: `hair` has two."""
        name = "".join(word for word in plain(column).split() if word not in ROLE_WORDS)
        return [
            trait
            for trait, names in self.columns.items()
            if name in (plain(known).replace(" ", "") for known in (trait, *names))
        ]

    def meanings(self, trait: str) -> dict[str, tuple[str, ...]]:
        """Return the values that each known phrase stands for: none, for a gap."""
        meanings: dict[str, tuple[str, ...]] = dict.fromkeys(map(plain, self.gaps), ())
        for name, values in self.words.items():
            for value, phrases in values.items() if plain(name) == plain(trait) else ():
                for phrase in {plain(phrase) for phrase in (value, *phrases)}:
                    meanings[phrase] = tuple(sorted({*meanings.get(phrase, ()), plain(value)}))
        return meanings


def load_synonyms(additions: Path | None = None) -> Synonyms:
    given = _read(presets_dir() / "casework" / "synonyms.yaml")
    if additions is None:
        return given
    return Synonyms.model_validate(_merged(given.model_dump(), _read(additions).model_dump()))


def _read(path: Path) -> Synonyms:
    given = read_yaml(path) or {}
    if not isinstance(given, dict):
        raise InputError(f"{path}: write synonyms as `words: {{accent: {{birmingham: [brum]}}}}`.")
    try:
        return Synonyms.model_validate(given)
    except ValidationError as error:
        raise InputError(describe_faults(error, Synonyms, str(path))) from None


def _merged(ours: Any, theirs: Any) -> Any:
    if isinstance(ours, dict):
        return ours | {key: _merged(ours.get(key), value) for key, value in theirs.items()}
    return (*ours, *theirs) if ours and isinstance(ours[0], str) else theirs


def plain(text: str) -> str:
    """Return lower-case words with single spaces, so that B'ham is bham and N/A is na."""
    text = re.sub(r"['\u2019`]|(?<=\b\w)[/.](?=\w\b)", "", text.casefold())
    return " ".join(re.findall(r"[^\W_]+", text))


def mended(word: str, vocabulary: Collection[str]) -> str:
    """Return the word of `vocabulary` that `word` misspells, or else `word`."""
    if len(word) < 3 or word in vocabulary or not word.isalpha():
        return word
    slips = 1 + (len(word) > 6)
    alike = process.extract(word, vocabulary, scorer=OSA.distance, score_cutoff=slips, limit=None)
    for found, _, _ in sorted(alike, key=lambda match: (match[1], match[0])):
        # A short word is one letter from many others, but seldom by a swap or a dropped letter.
        is_loose = len(word) < 5 and len(found) <= len(word) and sorted(found) != sorted(word)
        if len(found) > 2 and not (is_loose and (len(word) < 4 or found[0] != word[0])):
            return str(found)
    return word


def find_phrases(words: list[str], known: Collection[str]) -> list[str]:
    """Return the known phrases among `words`, from the left and the longest first."""
    found, start = [], 0
    while start < len(words):
        ends = range(min(start + LONGEST_PHRASE_WORDS, len(words)), start, -1)
        end = next((end for end in ends if " ".join(words[start:end]) in known), None)
        if end:
            found.append(" ".join(words[start:end]))
        start = end or start + 1
    return found
