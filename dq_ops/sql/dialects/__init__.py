"""How each engine spells the primitives."""
