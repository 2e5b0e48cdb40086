"""Everything that speaks to Redis, the source of truth. docs/architecture.md lists the keys."""
