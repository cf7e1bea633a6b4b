"""Builders of the files in data/ and grammars/. Run one with `scripts/build-data NAME`."""
