"""Results that a submission can borrow: packs, published tables and pinned submissions."""
