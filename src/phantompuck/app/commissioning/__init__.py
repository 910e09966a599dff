"""Takes a new rig, one check at a time, from its first rig file to being ready to play."""
