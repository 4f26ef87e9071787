"""Int8 inference by TFLite's scheme: weights by channel, int32 sums, fixed-point rescaling."""
