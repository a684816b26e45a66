"""Controls and small pieces of layout that any page may use."""
