"""The solver of form finding."""
