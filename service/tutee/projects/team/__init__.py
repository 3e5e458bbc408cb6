"""A project's people: how they agree, what habits they have, and what their lead decides about them."""
