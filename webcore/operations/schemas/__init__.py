"""Result models shared by the command line and HTTP."""
