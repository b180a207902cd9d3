"""The trained models that come with heartcard, a folder each."""
