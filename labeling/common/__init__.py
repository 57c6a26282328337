"""This app holds what all apps share: database helpers, paging, tallies, translation, forms and middleware."""
