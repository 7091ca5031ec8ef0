"""Each job gives one client a little work, checks the result, and fails if it is wrong."""
