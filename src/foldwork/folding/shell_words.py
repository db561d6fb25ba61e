"""Which files a shell line shows and changes. A guess from common programs: nothing is run."""

import itertools
import posixpath
import re
from collections.abc import Iterator

_READERS = {"cat", "head", "tail", "nl", "bat", "less", "more", "type", "get-content"}
_SCRIPTED_READERS = {"sed", "awk", "grep", "egrep", "rg"}  # their first operand is a script or a pattern
_WRITERS = {"tee", "rm", "mv", "touch", "truncate", "set-content"}
_IN_PLACE = re.compile(r"-[a-z]*i|--in-place")
_REWRITING = {"--write", "--fix", "format", "fmt", "restore", "checkout", "gofmt -w", "prettier -w"}
_ONLY_LOOKING = {"--check", "--diff", "--dry-run"}
_HEREDOC = re.compile(r"""(?<!<)<<-? ?['"]?(\w+)['"]?""")
_WORD = re.compile(r"""\d?>&\d|[\d&]?>>?|&&|\|\||[;|&\n()]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;|&>()'"\\])+""", re.S)
_FILE = re.compile(r"(?!-)[^*?$|;{}=\n]*(?:\w\.[A-Za-z]\w{0,9}|\b(?:Makefile|Dockerfile)|(?:^|/)\.[a-z]\w+)")
_TREE_CHANGE = re.compile(
    r"(?:^|[;&|(\n]) ?git (?:-C \S+ )?(?:(?:checkout|switch)(?! -[bBc])|restore(?! --staged)|stash(?! list| show)"
    r"|reset --hard|pull|merge|rebase|revert|cherry-pick|apply)(?![\w-])"
)
_LONGEST = 20_000


def files_touched(command: str) -> tuple[list[str], dict[str, str]]:
    """The files shown, and those changed, each with its new text where a here-document gives it."""
    script, documents = _split_documents(command)
    read: list[str] = []
    written: dict[str, str] = {}
    folder = ""
    for words, targets in _simple_commands(script[:_LONGEST]):
        program, *rest = words or [""]
        program = posixpath.basename(program).lower()
        operands = [word for word in rest if not word.startswith("-")]
        if program == "cd" and operands:
            folder = posixpath.join(folder, operands[0])
            continue
        is_scripted = program in _SCRIPTED_READERS or program == "perl"
        files = [posixpath.join(folder, word) for word in operands[is_scripted:] if _is_file(word)]
        document = next((documents[word] for word in words if word in documents), "")
        new_text = document if program in ("cat", "tee") else ""
        written |= {posixpath.join(folder, target): new_text for target in targets if _is_file(target)}
        in_place = program in ("sed", "perl") and any(map(_IN_PLACE.match, rest))
        rewrites = _REWRITING.intersection([*rest, " ".join(words[:2])]) and _ONLY_LOOKING.isdisjoint(rest)
        if in_place or program in _WRITERS or (rewrites and not is_scripted):
            written |= dict.fromkeys(files, new_text)
        elif program == "cp":
            written |= dict.fromkeys(files[1:][-1:], "")
        elif not targets and (program in _READERS or program in _SCRIPTED_READERS):
            read += files
    return list(dict.fromkeys(read)), written


def changes_the_tree(command: str) -> bool:
    """Whether it has git change files that it need not name."""
    return "git " in command and _TREE_CHANGE.search(command[:_LONGEST]) is not None


def _is_file(word: str) -> bool:
    return len(word) < 500 and _FILE.fullmatch(word) is not None


def _split_documents(command: str) -> tuple[str, dict[str, str]]:
    """The command with a word in place of each here-document, and those words' texts."""
    script: list[str] = []
    documents: dict[str, str] = {}
    lines = iter(command.split("\n"))
    for line in lines:
        if start := _HEREDOC.search(line):
            word, end = f"<<{len(documents)}", start[1]
            documents[word] = "\n".join(itertools.takewhile(lambda body: body.strip() != end, lines))  # noqa: B023
            line = f"{line[: start.start()]} {word} {line[start.end() :]}"
        script.append(line)
    return "\n".join(script), documents


def _simple_commands(line: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each command's words, and where its standard output is redirected."""
    words: list[str] = []
    targets: list[str] = []
    tokens = iter(_WORD.findall(line))
    for token in tokens:
        if token in ("&&", "||", ";", "|", "&", "\n", "(", ")"):
            yield words, targets
            words, targets = [], []
        elif token.lstrip("12&") in (">", ">>"):
            target = next(tokens, "").strip("'\"")
            targets += [] if token.startswith("2") else [target]
        elif ">&" not in token:
            words.append(token.strip("'\""))
    yield words, targets
