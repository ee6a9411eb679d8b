"""Array tricks and threads. There are no statistics here."""
