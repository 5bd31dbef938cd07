"""Measures of the ground's shape, from arrays, patches or an opened DEM. Only `near_drainage` opens a file."""
