"""Feed files: one YAML file for each partner whose files have their own layout."""
