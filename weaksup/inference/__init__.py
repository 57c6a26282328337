"""Running a tagger over many texts."""
