"""What the image layers share. A row holds one image: channel by channel, then line by line."""
