"""Makes the manuals and the completions from the programs' tables and the pages in docs/."""
