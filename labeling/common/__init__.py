"""The plumbing that all apps share: database helpers, paging, tallies, messages, forms and middleware."""
