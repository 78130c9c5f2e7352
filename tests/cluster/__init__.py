"""Tests of the installed plugin, through real Slurm and real MPI libraries."""
