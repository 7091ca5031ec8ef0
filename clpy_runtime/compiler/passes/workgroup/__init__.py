"""Turn the code of one work-item into the code of whole work-groups."""
