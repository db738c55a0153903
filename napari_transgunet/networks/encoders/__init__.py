"""Encoders, which give four maps at strides 4, 8, 16 and 32."""
