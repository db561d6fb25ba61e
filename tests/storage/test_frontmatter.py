import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from foldwork.storage.frontmatter import Document, Unreadable, read_document

awkward = st.text(" :\"'[]{},#-\\a中，", min_size=1, max_size=10)


@given(awkward, st.lists(awkward, max_size=3))
@example("null", ["null", "a,b", "*.{ts,tsx}"])
@example('"a" or "b"', [",'\\"])
def test_any_value_reads_back(title, tags):
    document = Document.parse(Document.of({"title": title, "tags": tags}, "body").text())
    assert (document.get("title"), document.get_list("tags"), document.body) == (title, tags, "body")


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("title: API: keep v1", "API: keep v1"),
        ('Title : "API: keep v1"  ', "API: keep v1"),
        ("TITLE:'quoted'", "quoted"),
        ("title：全角冒号", "全角冒号"),
        ('title: "a" or "b"', '"a" or "b"'),
        ('title: "say \\"hi\\""', 'say "hi"'),
        ('title: "C:\\new"', "C:\\new"),
        ("title: [draft] plan #2", "[draft] plan #2"),
        ("title: wrapped by\n  an editor", "wrapped by an editor"),
        ("id: x\n  title: slipped", "slipped"),
        ("title: null", None),
    ],
)
def test_titles_as_people_type_them(line, title):
    assert Document.parse(f"---\n{line}\n---\n").get("title") == title


@pytest.mark.parametrize(
    "tags", ["[a, b]", "a,b", "[\"a\", 'b',]", "a，b", "\n  - a\n  - b", "\n- a\n- b", "[\n a,\n b\n]"]
)
def test_lists_as_people_type_them(tags):
    assert Document.parse(f"---\ntags: {tags}\nid: x\n---\n").get_list("tags") == ["a", "b"]


def test_a_change_leaves_every_other_byte():
    text = "\ufeff---\r\n# mine\r\nStatus: active\r\nseen:\r\n  - a\r\n---\r\n\r\n    code\r\n\r\n---\r\nmore\r\n"
    document = Document.parse(text)
    document.set("status", "superseded")
    assert document.text() == text.replace("active", "superseded")


@pytest.mark.parametrize(
    ("content", "line", "reason"),
    [
        (b"---\nid: x\n<<<<<<< HEAD\n---\n", 3, "merge conflict"),
        (b"---\r\nid: x\r\n---\r\ntext\r\n>>>>>>> theirs\r\n", 5, "merge conflict"),
        (b"\n---\nid: x\n", 2, "no closing"),
        (b"---\nid: x\nstray words\n---\n", 3, "key: value"),
        (b"---\nid: x\nID: y\n---\n", 3, "already set on line 2"),
        (b"---\ntitle: caf\xe9\n---\n", 2, "UTF-8"),
        (b"x" * 1_000_001, 1, "1,000,000 bytes"),
    ],
    ids=range(7),
)
def test_what_cannot_be_understood_is_named_with_its_line(tmp_path, content, line, reason):
    (tmp_path / "file.md").write_bytes(content)
    with pytest.raises(Unreadable, match=reason) as caught:
        read_document(tmp_path / "file.md")
    assert caught.value.line == line


def test_yaml_habits_are_read():
    document = Document.parse("---\ntitle: >-\n  API: keep\n  v1\ntags: [a, b]  # why\n---\n")
    assert (document.get("title"), document.get_list("tags")) == ("API: keep v1", ["a", "b"])
