"""The only readers and writers of images, regions and text files, and batches of files."""
