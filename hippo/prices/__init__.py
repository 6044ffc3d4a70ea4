"""NADAC as reference data: which rate holds for a drug on each day, at each revision."""
