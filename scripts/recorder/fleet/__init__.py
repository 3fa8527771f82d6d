"""Scripts of many conversations with an on-call agent, healthy or with planted problems."""
