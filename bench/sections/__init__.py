"""A section is a module with `TITLE`, `ORDER` and `measure(bench: Bench) -> str`. All are found by listing."""
