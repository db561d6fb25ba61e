"""An index, in memory, that narrows down which texts may hold a substring."""

import re
import sqlite3

_WORD = re.compile(r"\w{3,}")


class SubstringIndex:
    def __init__(self) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            "create virtual table texts using fts5(words, content='', detail=none, tokenize=trigram)"
        )

    def add(self, number: int, text: str) -> None:
        # Only trigrams within words are kept, so each word is needed once.
        words = " ".join(_words(text))
        self._database.execute("insert into texts(rowid, words) values (?, ?)", (number, words))

    def candidates(self, substring: str) -> list[int] | None:
        """Every text that holds it, in any letter case, and some that do not. None if the index cannot tell."""
        trigrams = sorted({word[at : at + 3] for word in _words(substring) for at in range(len(word) - 2)})
        if not trigrams:
            return None
        query = " ".join(f'"{trigram}"' for trigram in trigrams)
        return [row[0] for row in self._database.execute("select rowid from texts where texts match ?", (query,))]


def _words(text: str) -> set[str]:
    """One Chinese character can be a whole term, so each letter outside ASCII is also made a trigram of its own."""
    lower = text.lower()
    letters = () if lower.isascii() else (letter for letter in set(lower) if letter.isalpha() and not letter.isascii())
    return {*_WORD.findall(lower), *(letter * 3 for letter in letters)}
