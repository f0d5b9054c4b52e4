"""From an ordinary video of a face to both eyes' gaze, the lids and the head."""
