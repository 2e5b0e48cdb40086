"""The taxond daemon and command line: all the I/O around `taxond_core`."""
