"""Facts about IR that passes share. An analysis changes nothing."""
