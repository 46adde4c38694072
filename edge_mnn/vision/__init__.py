"""From a file to upright pages, to ink, to lines, to 784 inputs."""
