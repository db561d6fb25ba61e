"""Scripted workers for the real host. They edit, run tests and commit with the host's own tools."""

import re
import shlex
import time
from collections import defaultdict, deque

from backlog.projects import TEST_COMMAND, Project
from rig import until

from foldwork.backlog.reports import block
from foldwork.dsh.scripted import call, say


def bash(command, **more):
    return call("bash", command=command, description="Work", **more)


def report(result="DONE", **fields):
    def reply(request):
        nonce, item = re.search(r"NONCE: (\w+)\n.*\nTASK: (\S+)", request.text).groups()
        return say(block(NONCE=nonce, RESULT=result, TASK=item, **fields, BRIEF=f"Worked on {item}."))

    return reply


def meanwhile(act, reply):
    """The user acts while the model is thinking."""

    def think(_request):
        time.sleep(0.05)
        act()
        time.sleep(0.05)
        return reply

    return think


def busy(night, id, before="true"):
    """Script a long command, and return a function that waits until it runs."""
    marker = night.project.root / ".dsh/busy"
    night.plan(id, bash(f"{before}; echo > {marker}; sleep 60"))
    return lambda: (until(marker.exists, 60), marker.unlink())


class Night:
    """`plan(id, *replies)` scripts whichever workers take that item, one reply after the other."""

    def __init__(self, rig, mode):
        self.rig, self.project = rig, Project(rig.work, rig.home, mode)
        self.plans = defaultdict(deque)
        self.requests = defaultdict(list)
        rig.model.fallback = self.reply

    def plan(self, id, *replies):
        self.plans[id].extend(replies)

    def work(self, id, files, *, commit=True):
        steps = [f"printf %s {shlex.quote(text)} > {path}" for path, text in files.items()]
        steps.append(TEST_COMMAND)
        if commit and self.project.mode == "git":
            steps.append(f"git add {' '.join(files)} && git commit -qm '{id}: work'")
        return bash("; ".join(steps))

    def sessions(self, id):
        return list(dict.fromkeys(request.session for request in self.requests[id]))

    def command(self, line):
        reply = self.rig.command(f"/backlog {line}")
        assert reply["kind"] == "success", (reply, self.rig.stderr)
        return reply["text"]

    def run(self, options=""):
        return self.command(f"loop start --wait {options}")

    def wait(self):
        until(lambda: not self.project.status().loop.running, 300)
        return self.project.status()

    def reply(self, request):
        if not (found := re.match(r"backlog-(T-\d+)", request.session)):
            return say("Done.")
        self.requests[found[1]].append(request)
        return self.plans[found[1]].popleft() if self.plans[found[1]] else say("Nothing is scripted.")
