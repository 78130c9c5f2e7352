// Findings about what ranks and their launcher do around MPI_Init.
