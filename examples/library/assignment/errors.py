class NotAvailable(Exception):
    """No copy of the book is on the shelf."""
