"""Typed expressions and relations: what rules are written in, and dialects spell."""
