"""Finds the reports that a run left behind."""

from collections.abc import Collection, Iterator
from pathlib import Path

from foldwork.acceptance.running import reports
from foldwork.acceptance.running.reports import Record

OUTPUT_BYTES = 4_000
MAX_REPORT_BYTES = 500_000_000


def reported(paths: Collection[str], log: Path, folder: Path) -> list[Record]:
    """What Go and Cargo printed to `log`, and what the probes wrote in `folder`."""
    records: list[Record] = []
    for suffix, read in ((".go", reports.go_records), (".rs", reports.cargo_records)):
        if any(path.endswith(suffix) for path in paths):
            records += read(_lines(log))
    for file in sorted(folder.glob("*"), key=lambda file: file.lstat().st_mtime_ns):
        if file.suffix == ".jsonl":
            records += reports.probe_records(_lines(file))
        else:
            records += reports.jest_records("".join(_lines(file)), file.name)
    return records


def written_as_junit(paths: Collection[str], copy: Path, started: int) -> list[Record]:
    """The reports that this run wrote. One that came with the tree proves nothing."""
    written = (file for file in copy.rglob("*.xml") if is_plain(file) and file.stat().st_mtime_ns >= started)
    fresh = (file for file in written if file.relative_to(copy).as_posix() not in paths)
    return [record for file in sorted(fresh) for record in reports.junit_records(file)]


def is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()


def _lines(file: Path) -> Iterator[str]:
    if is_plain(file):
        if file.stat().st_size > MAX_REPORT_BYTES:
            raise ValueError(f"more than {MAX_REPORT_BYTES // 1_000_000} MB of output")
        with file.open(encoding="utf-8", errors="replace") as stream:
            yield from stream


def end_of(log: Path) -> str:
    if not is_plain(log):
        return ""
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - OUTPUT_BYTES))
        return stream.read().decode(errors="replace").strip()
