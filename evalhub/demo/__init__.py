"""A scripted month in the life of a refund agent. It needs no key or network, and has a store of its own."""
