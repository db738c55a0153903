"""The formats that hold one scan in one file, or in a header and its data."""
