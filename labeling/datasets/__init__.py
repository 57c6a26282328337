"""This app uploads, loads and exports files, and holds the edits that affect several apps."""
