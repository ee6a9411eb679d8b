"""What a call asks for: the rows that each group gets, and the procedures that fill them."""
