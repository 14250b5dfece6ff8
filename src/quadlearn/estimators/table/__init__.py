"""Tables with text and empty cells: their columns, and the rules that make features of them."""
