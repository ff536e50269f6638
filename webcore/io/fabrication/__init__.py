"""Cut lists, print layouts and printable solids."""
