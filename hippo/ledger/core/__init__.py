"""How a change becomes a revision. Runs, decisions, `rebuild`, `verify` and upgrades all take this one route.

revision.py   the route itself
inputs.py     PostgreSQL   which files count, the pharmacy list, resolutions and closes
fetch.py      PostgreSQL   the stored records of every ID and key that the change touches
compute.py    DuckDB       stored and delivered records -> outcomes, disputes, movements and balances
netting.py    Python       within that, the rules for the rows of one claim. netted.py hands it those rows
rereads.py    DuckDB       within that, rows that two contracts or feed definitions read differently
store.py      PostgreSQL   close the versions that ended, copy in the new ones, and check the sums
"""
