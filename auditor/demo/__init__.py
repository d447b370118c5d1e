"""Two projects to look around in: real handwritten digits, and a generated loan table with a planted bias."""
