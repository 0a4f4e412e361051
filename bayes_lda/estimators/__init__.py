"""The fit, its file, and the scikit-learn estimators that hold it."""
