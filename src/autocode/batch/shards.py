"""Divides a batch into stable parts, and joins their folders again."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from autocode.batch.candidates import content_digest
from autocode.batch.entries import Entry
from autocode.batch.folder import BatchResult, Header, claimed, is_record_of, read_header, read_rows
from autocode.batch.swebench import reports
from autocode.model.digest import digest
from autocode.model.errors import Refused
from autocode.model.text import join_truncated
from autocode.record.secrets import workspace_mask

_FILE_KEYS = ("patch", "criteria_file", "spec", "goal_file", "config", "holdout")
_MACHINE_KEYS = ("workspace", "jobs", "no_cache", "ignore_git_env")


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise Refused(f"--shard {text} names no shard. Give I/N, counted from 1, such as 1/4.")
    return int(match[1]), int(match[2])


def shard_of(candidate_id: str, count: int) -> int:
    """A candidate stays in its shard when others come and go."""
    return int(digest(candidate_id), 16) % count + 1


def batch_digest(entries: Sequence[Entry]) -> str:
    """Files count by their content, so shards that ran at different paths still belong together."""
    digest_of_file = cache(content_digest)
    entry_digests = []
    for entry in entries:
        options = {}
        for key, value in entry.options.items():
            if key in _FILE_KEYS:
                options[key] = digest_of_file(Path(str(value)))
            elif key not in _MACHINE_KEYS:
                options[key] = repr(value)
        entry_digests.append(digest([entry.id, options, entry.prediction.digest if entry.prediction else None]))
    return digest(sorted(entry_digests))


def merge(folders: Sequence[Path], out: Path) -> list[BatchResult]:
    headers = [read_header(folder) for folder in folders]
    _refuse_wrong_set(folders, headers)
    rows_by_folder = {folder: _rows(folder, header) for folder, header in zip(folders, headers, strict=True)}
    if os.path.lexists(out):
        raise Refused(f"--out {out} already exists. Name a new directory.")
    ids = sorted(row.id for rows in rows_by_folder.values() for row in rows)
    header = headers[0].model_copy(update={"shard": (1, 1), "candidates": len(ids), "ids": ids})
    mask = workspace_mask(Path.cwd())
    with claimed(out, header) as union:
        for folder, rows in rows_by_folder.items():
            for row in rows:
                for name in _folders_of(row):
                    shutil.copytree(folder / name, out / name, symlinks=True, dirs_exist_ok=True)
                union.add(row.masked(mask))
        union.finish(header)
        reports.write_summaries(union, header)
    return [union.rows[name] for name in ids]


def _refuse_wrong_set(folders: Sequence[Path], headers: Sequence[Header]) -> None:
    count = headers[0].shard[1]
    for folder, header in zip(folders, headers, strict=True):
        if (header.batch, header.shard[1]) != (headers[0].batch, count):
            raise Refused(
                f"{folder} and {folders[0]} are not parts of one batch. Give every shard the same input and N."
            )
    given = Counter(header.shard[0] for header in headers)
    if repeated := [f"{number}/{count}" for number in given if given[number] > 1]:
        raise Refused(f"Shard {join_truncated(repeated)} is given more than once. Give each shard once.")
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if number not in given]:
        raise Refused(f"Shard {join_truncated(missing)} is missing. Run it, and add its folder.")


def _rows(folder: Path, header: Header) -> list[BatchResult]:
    """The rows of the latest run into the folder."""
    number, count = header.shard
    ids = set(header.ids)
    rows = [row for row, _ in read_rows(folder) if row.id in ids]
    whole = {row.id for row in rows if shard_of(row.id, count) == number and _is_whole(folder, row)}
    if not len(rows) == len(whole) == header.candidates:
        raise Refused(
            f"{folder} is unfinished or damaged: it has {len(rows)} rows, of which {len(whole)} are whole,"
            f" for {header.candidates} candidates. Run shard {number}/{count} again."
        )
    return rows


def _is_whole(folder: Path, row: BatchResult) -> bool:
    """Whether the row's folders are there, and inside the shard's: a link or `..` must not lead the copy elsewhere."""
    if row.record and not is_record_of(row):
        return False
    paths = [folder / name for name in _folders_of(row)]
    return all(path.is_dir() and path.resolve() == folder.resolve() / path.relative_to(folder) for path in paths)


def _folders_of(row: BatchResult) -> list[str]:
    """Its record, and for SWE-bench its report, whose folder is the row's id."""
    names = [row.record] if row.record else []
    if row.resolved is not None:
        names.append(row.id.lstrip("/"))
    return names
