"""The supervisor, its inbox and its children. The only package that may need Linux."""
