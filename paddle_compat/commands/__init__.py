"""The subcommands of `paddle-compat`. Each module has `main(argv) -> exit status`."""
