"""Groups results into leaderboards, and ranks them."""
