"""The face round one eye, in three dimensions, and a quick renderer for the two together.

It is seen in true perspective from any camera, and lit by real lamps. Lengths are in mm in the head
frame, and light is linear. A left side is built as a right one, and mirrored.
"""
