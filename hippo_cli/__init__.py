"""The `hippo` command. Modules import the library inside each command, so that `--help` stays quick."""
