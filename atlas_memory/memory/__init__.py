"""Atlas's memory, the data that cannot be rebuilt: notes, counts of use and traced calls."""
