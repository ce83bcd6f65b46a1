"""Downloads a URL's skills into verified folders in the cache, which discovery then walks."""
