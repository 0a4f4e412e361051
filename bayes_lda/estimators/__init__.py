"""The two scikit-learn estimators, and their file format."""
