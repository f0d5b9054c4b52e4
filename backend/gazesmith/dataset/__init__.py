"""Labelled pictures of imaginary eyes, and packs of eyeballs."""
