"""The public way to read every page of an image file."""

from common.io.images import pages

__all__ = ["pages"]
