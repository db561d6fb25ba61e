"""The languages that are read. Each module is one table from a grammar's nodes to terms."""

from foldwork.acceptance.reading.languages.go import GO
from foldwork.acceptance.reading.languages.java import JAVA
from foldwork.acceptance.reading.languages.javascript import JAVASCRIPT, TSX, TYPESCRIPT
from foldwork.acceptance.reading.languages.python import PYTHON
from foldwork.acceptance.reading.languages.rust import RUST
from foldwork.acceptance.reading.syntax import Language

BY_SUFFIX = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": TSX,
    ".go": GO,
    ".rs": RUST,
    ".java": JAVA,
}


def language_of(path: str) -> Language | None:
    return BY_SUFFIX.get(path[path.rfind(".") :])


def same_language(path: str, other: str) -> bool:
    first, second = language_of(path), language_of(other)
    return bool(first and second and first.name == second.name)
