"""Paths as patterns, with all that could name a person or a record folded away."""

import re

import pandas as pd

from iocpsim.scenario.files.logs.window import bare

ANY = "*"
_WORD = re.compile(r"[a-z_][a-z._-]{0,39}|v\d(\.\d)?|")
#: What follows one of these is somebody's name.
_PEOPLE = re.compile(
    r"(user|profile|account|member|customer|employee|patient|author|person|tenant)s?|people|u"
)
_FEWEST_REQUESTS, _FEWEST_CLIENTS = 20, 3
_MOST_SIBLINGS = 25  # more words than this in one place are values, not routes
_DEEPEST = 6


def patterns(sample: pd.DataFrame) -> pd.Series[str]:
    """For each request. A segment stays only if many requests, from several clients, share it."""
    paths = sample["path"].fillna("").map(bare).str.lower()
    parts = paths.str.split("/", n=_DEEPEST + 1, expand=True)
    clients = sample["client"].fillna("") if "client" in sample else pd.Series("", sample.index)
    users = sample["user"].dropna().unique() if "user" in sample else ()
    names = {part for user in users for part in re.split(r"[\\@+ ]", user.lower()) if part}
    found, previous = pd.Series("", sample.index), pd.Series("", sample.index)
    for depth in parts:
        present, word = parts[depth].notna(), parts[depth].fillna("")
        safe = {x for x in word.unique() if _WORD.fullmatch(x) and not _names(x) & names}
        is_kept = word.isin(safe) & ~previous.str.fullmatch(_PEOPLE)
        siblings = word.where(is_kept).groupby(found).transform("nunique")
        sharing = clients.groupby([found, word])
        is_kept &= sharing.transform("size") >= _FEWEST_REQUESTS
        is_kept &= sharing.transform("nunique") >= min(_FEWEST_CLIENTS, clients.nunique())
        is_kept &= (siblings <= _MOST_SIBLINGS) | (found == "")
        found = found.mask(present, found + "/" * bool(depth) + word.where(is_kept, ANY))
        previous = word
    return found


def _names(segment: str) -> set[str]:
    return {segment, segment.rpartition(".")[0], *re.split(r"[._-]", segment)}
