"""`make bench`. Each module of `sections` measures one thing and returns it as Markdown."""
