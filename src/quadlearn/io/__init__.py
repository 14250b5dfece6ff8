"""Tables with text and empty cells: their readers, and the rules that make features of them."""
