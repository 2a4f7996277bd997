"""How stable a persona is across repeated samples."""
