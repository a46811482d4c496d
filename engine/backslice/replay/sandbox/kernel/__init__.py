"""The kernel that a branch sees. It changes nothing outside the branch, and asks for no input."""
