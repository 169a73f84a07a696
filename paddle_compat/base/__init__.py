"""Small things that every other package needs. It imports none of them."""
