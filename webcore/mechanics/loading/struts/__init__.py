"""The load test of webs with struts, whose energy is not convex."""
