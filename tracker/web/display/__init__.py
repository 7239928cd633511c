"""The target page: a browser window that shows what a procedure asks for."""
