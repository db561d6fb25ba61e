"""A report as text, and as SARIF for code review."""

from collections import defaultdict
from typing import Any
from urllib.parse import quote

from foldwork import __version__
from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.report import Counts, Report

SHOWN_OF_A_KIND = 20
OUTPUT_LINES = 15
ORDER = ("fail", "review", "pass")
LEVELS = {"fail": "error", "review": "warning", "pass": "note"}


def as_text(report: Report) -> str:
    by_kind = defaultdict[Kind, list[Finding]](list)
    for finding in sorted(report.findings, key=lambda finding: ORDER.index(report.weight(finding))):
        by_kind[finding.kind].append(finding)
    blocks = []
    for kind, findings in by_kind.items():
        weight = report.weight(findings[0])
        label = "allowed" if kind in report.allow else "note" if weight == "pass" else weight
        lines = [f"{label}: {kind}", *map(_entry, findings[:SHOWN_OF_A_KIND])]
        if len(findings) > SHOWN_OF_A_KIND:
            lines.append(f"  and {len(findings) - SHOWN_OF_A_KIND} more, which --json lists")
        blocks.append("\n".join(lines))
    if report.output and any(finding.path is None for finding in report.blocking):
        blocks.append("\n  | ".join(["The output ends:", *report.output.splitlines()[-OUTPUT_LINES:]]))
    return "\n\n".join([*blocks, _summary(report)])


def _entry(finding: Finding) -> str:
    place = ":".join(str(part) for part in (finding.path, finding.line) if part)
    subject = "  ".join(filter(None, (place, finding.test)))
    return f"  {subject}\n    {finding.reason}" if subject else f"  {finding.reason}"


def _summary(report: Report) -> str:
    rows = {
        "Changed": f"{len(report.changed_files)} file{'s' * (len(report.changed_files) != 1)}",
        "Command": report.test_command,
        "Base": report.base and _counted(report.base),
        "Now": report.now and f"{_counted(report.now)} ({', '.join(report.runners)})",
        "Verdict": report.verdict + " (by reading only)" * (report.outcome == "read-only"),
    }
    return "\n".join(f"{name:9}{value}" for name, value in rows.items() if value)


def _counted(counts: Counts) -> str:
    return ", ".join(f"{number} {state}" for state, number in counts if number or state == "passed")


def as_sarif(report: Report) -> dict[str, Any]:
    rules = [{"id": kind.value} for kind in sorted({finding.kind for finding in report.findings})]
    run = {
        "tool": {"driver": {"name": "foldwork", "version": __version__, "rules": rules}},
        "results": [_result(finding, report) for finding in report.findings],
        "properties": {"verdict": report.verdict, "outcome": report.outcome},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, report: Report) -> dict[str, Any]:
    # Code review shows no result without a place, so one about the whole run goes to the first changed file.
    path = finding.path or next(iter(report.changed_files), ".")
    place = {
        "artifactLocation": {"uri": quote(path, errors="replace"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding.line or 1},
    }
    return {
        "ruleId": finding.kind.value,
        "level": LEVELS[report.weight(finding)],
        "message": {"text": f"{finding.test}: {finding.reason}" if finding.test else finding.reason},
        "locations": [{"physicalLocation": place}],
    }
