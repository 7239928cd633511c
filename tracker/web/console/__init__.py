"""The browser console. It is an ordinary client of the daemon."""
