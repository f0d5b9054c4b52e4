"""Writing a scene, with its layers and fitted eyes, as a .glb or an .fbx."""
