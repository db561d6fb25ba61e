import re

from rig import git

from foldwork.operations import memory


def add(caller, kind, title, **options):
    return memory.remember.invoke(caller, {"type": kind, "title": title, **options}).entry


def card(caller, name, **options):
    return memory.module.invoke(caller, {"action": "update", "id": name, **options})


def titles(caller, query="", **options):
    return [entry.title for entry in memory.recall.invoke(caller, {"query": query, **options}).entries]


def put(project, path, content):
    """Write a file of the store by hand."""
    file = project / ".dsh" / "project" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def put_many(project, count):
    for n in range(count):
        put(project, f"entries/note/filler-{n}.md", f"---\ntitle: Filler {n}\n---\n")


def make_repository(folder):
    git(folder, "init", "-b", "main")
    (folder / "docs").mkdir(exist_ok=True)
    (folder / "docs" / "guide.md").write_text("A guide.\n")
    commit(folder)


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Work")


def counted(brief, noun):
    found = re.search(rf"Not shown:.*?(\d+) {noun}", brief)
    return int(found[1]) if found else 0


def notes(request, fence):
    """The messages of ours in a request that quote data under this label."""
    texts = [block["text"] for block in request.blocks if block["type"] == "text"]
    return [text for text in texts if f"```{fence}\n" in text]


def briefs(request):
    return [text for text in notes(request, "project-memory") if text.startswith("Project memory:")]
