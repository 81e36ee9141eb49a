"""What a benchmark's own files import. Importing it takes only the standard library."""
