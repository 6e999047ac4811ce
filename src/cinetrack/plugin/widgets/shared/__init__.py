"""What several widgets have in common: their bases, menus and notices."""
