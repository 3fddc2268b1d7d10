"""Results on disk: their formats, their folders and the ones that ship."""
