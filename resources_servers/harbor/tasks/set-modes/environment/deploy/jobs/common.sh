# Sourced by the jobs. It has no #! line.
RETRIES=3
