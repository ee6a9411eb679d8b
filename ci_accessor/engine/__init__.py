"""Choose a route for a job, run it on Arrow columns, and assemble the table."""
