"""The wire: messages, the server and the client."""
