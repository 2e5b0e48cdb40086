"""The pure logic of taxond."""
