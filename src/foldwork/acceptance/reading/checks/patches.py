"""Calls that put a stand-in in the place of real code."""

import re

from foldwork.acceptance.reading.checks.model import Patch
from foldwork.acceptance.reading.terms import Term, called, dotted, options, positional, root_of, walk

_REPLACES_MEMBER = re.compile(r"(^|\.)(setattr|patch\.object|stub|replace|replaceProperty|defineProperty)$")
_REPLACES_MODULE = re.compile(r"(^|\.)((vi|jest)\.(mock|doMock|unstable_mockModule)|mock\.module)$")
_GIVES_ANSWER = re.compile(r"mock(Implementation|ReturnValue|ResolvedValue|RejectedValue)(Once)?|then(Return|Answer)")


def patches_of(call: Term) -> list[Patch]:
    given = positional(call)
    if re.match(r"(.*\.)?do(Return|Answer|Nothing|Throw)\.when\.\w+$", dotted(call)) and call.args[0].op == "attr":
        return [Patch(owner_name(it), called(call)) for it in positional(call.args[0].args[0])]
    if not given:
        return []
    path, first = dotted(call), given[0]
    if _REPLACES_MODULE.search(path):
        return [Patch(module_name(first.text), "*")]
    if path.endswith("expect.extend"):
        return [Patch("expect", matcher) for matcher in options(given)]
    if path == "Object.assign" and first.op == "name":
        return [Patch(owner_name(first), member) for member in options(given[1:])]
    if path.endswith("patch.multiple") or (path.endswith("patch.dict") and first.text == "__dict__"):
        owner = first.text if first.op == "str" else dotted(first).removesuffix(".__dict__")
        return [Patch(owner, member) for member in options(call.args[2:])]
    if _GIVES_ANSWER.fullmatch(called(call)) and call.args[0].op == "attr":
        return _stubbed(call.args[0].args[0])
    if called(call) in ("setattr", "patch") and first.op == "str" and re.fullmatch(r"\w+(\.\w+)+", first.text):
        return [Patch(*first.text.rsplit(".", 1))]
    if len(given) > 1 and given[1].op == "str":
        if _REPLACES_MEMBER.search(path) or (path.endswith("mock.method") and len(given) > 2):
            return [Patch(owner_name(first), given[1].text)]
        if called(call) == "setitem" and first.text == "modules":
            return [Patch(given[1].text, "*")]
    return []


def replaces(patch: Patch, code: Term, anywhere: bool = True) -> bool:
    """Whether the patch replaces a name or method in `code`, or only `code` itself."""
    for use in (use_of(part) for part in (walk(code) if anywhere else [code]) if part.op in ("name", "attr")):
        if patch.member == "*":
            if patch.owner in (use.owner, f"{use.owner}.{use.member}".lstrip(".")):
                return True
        elif patch.member == use.member and _same_owner(patch.owner.split("."), use.owner.split(".")):
            return True
    return False


def _same_owner(patched: list[str], used: list[str]) -> bool:
    """A package may pass on a name of its module, and a test file may be patched under its own name."""
    return patched[-1] == used[-1] or patched[: len(used)] == used or patched[-1].startswith("test_") or patched == [""]


def module_name(specifier: str) -> str:
    """`../src/cart.js`, `node:assert/strict` and `shop.cart` as dotted names."""
    path = re.sub(r"^node:|(/index)?(\.[cm]?[jt]sx?)?$", "", specifier)
    return ".".join(re.findall(r"[^./]+", path)) or "index"


def owner_name(owner: Term) -> str:
    """A module's or class's name. An object goes by the name of what made it."""
    if called(owner) in ("mock", "spy") and positional(owner):
        return owner_name(positional(owner)[0])
    return dotted(root_of(owner)).removesuffix(".prototype")


def use_of(term: Term) -> Patch:
    """The patch that would replace this name or attribute."""
    return Patch((term.link or "") if term.op == "name" else owner_name(term.args[0]), term.text)


def _stubbed(stub: Term) -> list[Patch]:
    """What `spyOn(a, "b")`, `mocked(a.b)` or `when(a.b())` stands for."""
    given = positional(stub)
    if called(stub) == "spyOn" and len(given) > 1:
        return [Patch(owner_name(given[0]), given[1].text)]
    if called(stub) in ("when", "given", "mocked") and given:
        target = given[0].args[0] if given[0].op == "lambda" else given[0]
        target = target.args[0] if target.op == "call" else target
        return [use_of(target)] if target.op in ("name", "attr") else []
    return []
