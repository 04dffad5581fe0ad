"""The `berthdata` command. Each subcommand is a thin call of a public Python function."""
