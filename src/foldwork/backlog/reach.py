"""Which files a worker's shell line can change. A guess from its programs, which errs towards "any"."""

import itertools
import re
import shlex
from dataclasses import dataclass

_HEREDOC = re.compile(r"""<<-? ?['"]?(\w+)['"]?([^\n]*)\n(.*?)\n\s*\1$""", re.DOTALL | re.MULTILINE)
_OPERATORS = "();|&\n"
_PREFIX = re.compile(r"if|then|else|while|until|do|!|time|timeout|env|\d+[smh]?|\w+=.*", re.DOTALL)
_PASSIVE = re.compile(
    r"(?:cd|ls|pwd|cat|head|tail|wc|grep|rg|diff|sort|echo|printf|sleep|mkdir|true|\[\[?|fi|done|sed -n"
    r"|git (?:status|diff|log|show|add|commit))(?: |$)"
)
_TESTS = {"test", "pytest", "unittest", "jest", "vitest", "--test"}
_LONGEST = 100_000


@dataclass(frozen=True)
class Reach:
    names: str = ""
    """The words that may name a file which it writes."""
    is_script: bool = False
    """It may also write files that it does not name, as a formatter, generator or installer does."""


def reach_of(line: str) -> Reach:
    quoted = _HEREDOC.sub(lambda found: shlex.quote(found[3]) + found[2], line[:_LONGEST])
    lexer = shlex.shlex(quoted, posix=True, punctuation_chars=_OPERATORS + ">")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:  # a quotation mark is not closed
        return Reach(line, is_script=True)
    targets = [word for before, word in itertools.pairwise(words) if before.lstrip("&") in (">", ">>")]
    commands = itertools.groupby(words, lambda word: bool(word) and not word.strip(_OPERATORS))
    programs = (list(itertools.dropwhile(_PREFIX.fullmatch, group)) for is_gap, group in commands if not is_gap)
    scripts = [" ".join(program) for program in programs if program and not _is_passive(program)]
    return Reach("\n".join([*targets, *scripts]), bool(scripts))


def _is_passive(program: list[str]) -> bool:
    """Tests count too. They seldom write in the project, and run long enough for the user to save something."""
    return bool(_PASSIVE.match(" ".join(program[:2]))) or any(word.rpartition("/")[2] in _TESTS for word in program[:4])
