"""Groups too large for one worker: each chunk of rows leaves a small part, and the parts give the interval."""
