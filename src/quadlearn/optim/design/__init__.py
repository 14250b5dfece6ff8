"""The rows as a linear operator, whatever their layout and wherever they are kept."""
