// Findings about what experiments show.
