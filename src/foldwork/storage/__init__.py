"""Files and indexes that survive a crash and several writers."""
