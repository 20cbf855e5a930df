"""Measures what works under ukrun as it does on Linux. docs/compatibility.md has the method."""
