"""Project memory: entries, module cards and handoffs, kept as Markdown files in the project."""
