"""Making pictures, showing them, and the gallery."""
