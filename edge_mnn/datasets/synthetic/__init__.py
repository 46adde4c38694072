"""Made-up writing on made-up paper, with the truth about each pixel and character."""
