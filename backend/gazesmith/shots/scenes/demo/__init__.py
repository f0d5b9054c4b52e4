"""The demo: a fox cub and a badger built in code, their scene, and the frames of its clip."""
