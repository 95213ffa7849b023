"""Reading other programs' exports. Nothing here needs a running house, or trusts what it reads."""
