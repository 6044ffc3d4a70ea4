"""Other tools on the same files. Each runs as a process of its own."""
