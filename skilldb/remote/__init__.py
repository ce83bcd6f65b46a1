"""From a URL to verified folders in the cache, which discovery then walks. No SQL."""
