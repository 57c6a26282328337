"""Uploading, loading and exporting files, and the edits that reach several apps."""
