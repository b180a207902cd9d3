"""Everything that touches the outside: HTTP, the database and the command line."""
