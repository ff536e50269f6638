"""The load test's solver: continuous threads under dead loads, in double precision."""
