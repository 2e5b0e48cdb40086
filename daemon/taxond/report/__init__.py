"""What `taxond evaluate` prints and writes."""
