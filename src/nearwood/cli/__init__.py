"""The command line: one module a command, each listed in `main.COMMANDS`."""
