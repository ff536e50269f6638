"""What the command line, HTTP and Hops call. Heavy libraries are imported on use."""
