"""Settings, scripts and hooks that decide which tests run and what counts as success."""
