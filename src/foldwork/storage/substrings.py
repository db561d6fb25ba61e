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
        words = " ".join(set(_WORD.findall(text.lower())))
        self._database.execute("insert into texts(rowid, words) values (?, ?)", (number, words))

    def candidates(self, substring: str) -> list[int] | None:
        """Every text that holds it, in any letter case, and some that do not. None if the index cannot tell."""
        words = _WORD.findall(substring.lower())
        trigrams = sorted({word[at : at + 3] for word in words for at in range(len(word) - 2)})
        if not trigrams:
            return None
        query = " ".join(f'"{trigram}"' for trigram in trigrams)
        return [row[0] for row in self._database.execute("select rowid from texts where texts match ?", (query,))]
