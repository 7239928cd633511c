"""Looking a rig over: the doctor, and the guided check of its cameras."""
