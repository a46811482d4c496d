"""Results as stored for editors, and the link by which an editor drives a debug adapter."""
