"""The board of items, claims on them, and the loop that works through them."""
