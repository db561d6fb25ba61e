"""How each part meets the host: its tools, commands and hooks."""
