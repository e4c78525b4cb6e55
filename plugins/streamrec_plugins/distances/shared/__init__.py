"""Code that several distances share. This package defines no plugin."""
