"""What networks learn from: MNIST, folders of pictures, and synthetic writing."""
