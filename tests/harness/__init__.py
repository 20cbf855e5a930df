"""What the tests run on: scratch sites, staged programs and terminals."""
