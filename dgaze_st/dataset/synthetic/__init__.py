"""A drawn cabin with drawn drivers: data that needs no download and shows nobody."""
