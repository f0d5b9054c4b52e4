"""Training the segmenter, the rim network and the pose network, which measure pictures of eyes."""
