"""Ways of getting a green gate without doing the work. Each is put to the person."""
