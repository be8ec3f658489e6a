"""From a path to the Parquet files that it means."""

import fnmatch
import glob
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from glmlogit.errors import DataError

READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], "read_csv"),
    **dict.fromkeys([".xls", ".xlsx"], "read_excel"),
    **dict.fromkeys([".json", ".jsonl"], "read_json"),
    **dict.fromkeys([".arrow", ".feather"], "read_feather"),
    ".dta": "read_stata",
}
# Tables whose log says which files and rows are current, by what marks their top folder.
TABLE_FORMATS = {
    "_delta_log": "Delta Lake",
    ".hoodie": "Hudi",
    "metadata/*.metadata.json*": "Iceberg",
    "snapshot/snapshot-*": "Paimon",
    "_spark_metadata": "Spark streaming",
}


def find_files(given: str) -> tuple[Path, list[Path]]:
    """Return the path up to its first wildcard, and the files that it means, in order."""
    _refuse_other_formats(given)
    path = Path(os.path.abspath(os.path.expanduser(given)))
    if path.is_file():
        return path, [path]
    root, matches = (path, [path]) if path.exists() else _expand(path)
    files = sorted({file for match in matches for file in _files_in(match)}, key=str)
    if not files or not given:
        problem = "holds no files" if given and path.exists() else "matches no file or folder"
        raise DataError(
            f"The path {given!r} {problem}. As data, text is the path of Parquet files."
        )
    _refuse_tables(root, files)
    return root, files


def _refuse_other_formats(given: str) -> None:
    if "://" in given:
        raise DataError(
            f"{given!r} is not a local path. For remote files, pass dask.dataframe.read_parquet()."
        )
    suffix = Path(given.lower().removesuffix(".gz").removesuffix(".zip")).suffix
    if suffix in READERS and not os.path.isdir(given):
        raise DataError(
            f"A path must lead to Parquet files, and {given!r} is a {suffix} file. Pass "
            f"pandas.{READERS[suffix]}({given!r}) instead."
        )


def _refuse_tables(root: Path, files: Iterable[Path]) -> None:
    """Look for a table's log around the files, and above a root that is one of its partitions."""
    while "=" in root.name or root.name == "data":
        root = root.parent
    folders = {folder for own in {file.parent for file in files} for folder in (own, *own.parents)}
    for folder in sorted(folder for folder in folders if folder.is_relative_to(root)):
        for marker, name in TABLE_FORMATS.items():
            if glob.glob(marker, root_dir=folder):
                raise DataError(
                    f"{str(folder)!r} is a table in the {name} format. Its files can include rows "
                    "that were replaced or deleted, and only its log says which. Read it with a "
                    f"library for {name}, and pass the result, or save that as plain Parquet."
                )


def _expand(pattern: Path) -> tuple[Path, list[Path]]:
    """Return the folder before the first wildcard, and the matches that aren't hidden."""
    root = Path(*itertools.takewhile(lambda name: not _is_pattern(name, pattern), pattern.parts))
    relative = pattern.relative_to(root)
    asked_for = [part for part in relative.parts if _is_hidden(part)]

    def is_wanted(name: str) -> bool:
        return not _is_hidden(name) or any(fnmatch.fnmatch(name, part) for part in asked_for)

    found = map(Path, glob.glob(str(relative), root_dir=root, recursive=True))
    return root, [root / match for match in found if all(map(is_wanted, match.parts))]


def _is_pattern(name: str, path: Path) -> bool:
    """A folder that exists is meant literally, even with brackets in its name."""
    literal = any(parent.name == name and parent.is_dir() for parent in path.parents)
    return glob.escape(name) != name and not literal and name != path.anchor


def _is_hidden(name: str) -> bool:
    """Writers leave `_SUCCESS` and `_temporary` beside the data, but `_year=2024` is a key."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _files_in(path: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise DataError(f"Can't read the folder {str(path)!r}: {error}") from None

    if not path.is_dir():
        yield path
        return
    for folder, subfolders, names in os.walk(path, onerror=refuse, followlinks=True):
        subfolders[:] = [name for name in subfolders if not _is_hidden(name)]
        yield from (Path(folder, name) for name in names if not _is_hidden(name))
