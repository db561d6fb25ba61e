"""The plugins that foldwork replaces."""

RIVALS = {
    "dsh-taskfold": "folding",
    "dsh-history-fold": "folding",
    "dsh-project-control": "memory",
    "dsh-todo-freshness-guard": "guard",
    "dsh-task-suite": "backlog",
}
"""Each package, and the part of ours that does its job and cannot run beside it."""
