"""Ids for formats whose criteria have only names."""

from collections import Counter

from autocode.inputs.ids import slug, words

_FEWEST_WORDS = 3  # a shorter name, such as "Success", would be found in tests that have nothing to do with it


def ids_from_names(names: list[tuple[str, str]]) -> list[str]:
    """For each pair of a group's name and a criterion's: its own name, or both where that is short or repeated."""
    uses = Counter(words(name) for _, name in names)
    ids = []
    for group, name in names:
        is_distinct = uses[words(name)] == 1 and len(words(name)) >= _FEWEST_WORDS
        ids.append(slug(name if is_distinct or name == group else f"{group} {name}") or "scenario")
    return ids
