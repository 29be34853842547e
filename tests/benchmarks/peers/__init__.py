"""This product beside Phoenix, MLflow and Label Studio. `compare.py` is the command."""
