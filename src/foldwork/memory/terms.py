"""Text as SQLite's word index should see it, and a question as queries for that index.

The index stems words and splits at punctuation. This adds the parts of `camelCase` names, and makes each Chinese,
Japanese or Korean character a word, so that a phrase finds a term of any length inside a sentence.
"""

import re
import unicodedata
from collections.abc import Callable

_HAN, _HANGUL = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f", "\uac00-\ud7af"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_CJK = f"{_HAN}{_HANGUL}{_KATAKANA}\u3041-\u3096"
_RUN = re.compile(f"[{_CJK}]+")
_CJK_WORD = re.compile(f"[{_HAN}]{{2,}}|[{_KATAKANA}]{{2,}}|[{_HANGUL}]{{2,}}")
_GAP_IN_CJK = re.compile(f"(?<=[{_CJK}])[^\\w ]+(?=[{_CJK}])")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MIXED_CASE = re.compile(r"\b(?=\w*(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}))\w+")
_PLUS_OR_SHARP = re.compile(r"\b([a-zA-Z])(\+\+|#)")
_TERM = re.compile(r"[^\W_]+(?:(?:[-./:]|_+|::)[^\W_]+)*")
_PART = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?<=\w)['’]\w{1,2}\b")
_SHORTEST_PREFIX = 4
# The index stems a prefix too, so that `redis` would find `redirect`, and `running` would find `runtime`.
_SHORT_STEM = re.compile(r".{,5}(?:s|ed|ing)", re.IGNORECASE)
_FREQUENT, _MOST_FREQUENT = 0.1, 4
_FILLER = """
a about an and any are as at be by can did didn do does doesn don for from has have how i if in is it its me my no not
of on or our should so that the their there these this to us was we were what when where which who why will with would
you
""".split()  # noqa: SIM905


def indexed(text: str) -> str:
    text = _PLUS_OR_SHARP.sub(_spelt_out, unicodedata.normalize("NFKC", text)) if _needs_care(text) else text
    if not text.isascii():
        # Two characters with a comma between them are no term.
        text = _RUN.sub(lambda run: f" {' '.join(run[0])} ", _GAP_IN_CJK.sub(" \ue000 ", text))
    whole_names = _MIXED_CASE.findall(text)
    return " ".join([_HUMP.sub(" ", text), *whole_names]) if whole_names else text


def queries(question: str, share: Callable[[str], float]) -> list[str]:
    """FTS5 queries, to be tried in turn until one finds something. Each matches any of its terms.

    `share` says what part of the entries a query matches. A frequent word costs the most to rank by and tells the
    least, so the commonest ones are tried only if the others find nothing.
    """
    question = _ENDING.sub("", _PLUS_OR_SHARP.sub(_spelt_out, unicodedata.normalize("NFKC", question)))
    words = _TERM.findall(_RUN.sub(" ", question))
    runs = _RUN.findall(question)
    telling = [word for word in words if word.lower() not in _FILLER]
    spellings = {forms[0]: forms for forms in map(_forms, telling if telling or runs else words)}
    shares = {word: share(word) for word in spellings}
    frequent = sorted((word for word in shares if shares[word] > _FREQUENT), key=shares.__getitem__)
    exact = [form for word, forms in spellings.items() if word not in frequent for form in forms]
    exact += [word for word in frequent[:_MOST_FREQUENT] if shares[word] < 0.5]  # past half, BM25 gives no weight
    exact += [_phrase(run) for run in runs]
    loose = [form for run in runs for form in _pieces(run)]
    loose += [f"({' AND '.join(map(_quoted, parts))})" for word in telling if len(parts := _parts(word)) > 1]
    return [" OR ".join(dict.fromkeys(forms)) for forms in (exact, frequent[:1], frequent[1:], loose) if forms]


def _forms(word: str) -> list[str]:
    parts = _parts(word)
    if len(parts) > 1:
        return [_quoted(" ".join(parts)), _quoted("".join(parts))]
    if len(word) < _SHORTEST_PREFIX or _SHORT_STEM.fullmatch(word):
        return [_quoted(word)]
    # A whole word matches both forms, and so outranks a longer word that it only begins.
    return [_quoted(word), _quoted(word) + "*"]


def _pieces(run: str) -> list[str]:
    """The terms that a run without spaces may hold, if it is a sentence and no term itself."""
    pieces = []
    for word in _CJK_WORD.findall(run):
        if re.match(f"[{_HANGUL}]", word):  # a particle follows the noun
            pieces += [_phrase(word[:-cut]) for cut in (1, 2) if len(word) - cut >= 2]
        elif len(word) < 4 or re.match(f"[{_KATAKANA}]", word):
            pieces.append(_phrase(word))
        elif len(word) == 4:
            pieces.append(f"({_phrase(word[:2])} AND {_phrase(word[2:])})")
        else:
            pieces += [_phrase(word[start : start + 2]) for start in range(len(word) - 1)]
    return pieces


def _parts(word: str) -> list[str]:
    return _PART.findall(_HUMP.sub(" ", word))


def _phrase(characters: str) -> str:
    return _quoted(" ".join(characters))


def _quoted(words: str) -> str:
    return f'"{words.lower()}"'


def _needs_care(text: str) -> bool:
    return not text.isascii() or "++" in text or "#" in text


def _spelt_out(name: re.Match[str]) -> str:
    """`C++` and `C#` are not `C`."""
    return name[1].lower() + ("sharp" if name[2] == "#" else "plusplus")
