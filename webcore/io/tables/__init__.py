"""Tables, and webs stored in them."""
