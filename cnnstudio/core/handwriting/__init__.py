"""A photo of a handwritten digit, made to look like one of MNIST's."""
