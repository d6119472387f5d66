"""The parts of the SavedModel that the predictor has in OpenCV. Each module follows the one of the same name."""
