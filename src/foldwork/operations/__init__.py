"""Each user-facing action, once. Tools, slash commands, the command line, MCP and the Web UI derive from these."""
