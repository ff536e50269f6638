"""General equation solvers that know nothing of webs."""
