"""What is measured, each driven as its own clients drive it."""
