"""From labelled rows to a calibration. The file, and applying it, are in `calibration`."""
