"""Speed, load and size through the real interfaces, on servers that these benchmarks start on loopback."""
