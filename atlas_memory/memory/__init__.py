"""What Atlas remembers and cannot rebuild: notes, use and traced calls."""
