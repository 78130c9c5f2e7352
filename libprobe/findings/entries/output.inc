// Findings about what only a job's output shows.
