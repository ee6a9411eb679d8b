"""From the arguments of a public method to a checked request. No data are read here."""
