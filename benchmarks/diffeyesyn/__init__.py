"""The parts of enrich_tables.py, which repeats the tables of the DiffEyeSyn paper."""
