"""From source folders to normalised records: discover, retain, parse, normalise."""
