"""A scripted model server that keeps a ledger of what it bills."""
