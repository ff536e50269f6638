"""File formats: readers from bytes and writers to bytes."""
