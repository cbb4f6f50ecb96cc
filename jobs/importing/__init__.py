"""Register a model that was made elsewhere: a points table, an XGBoost model or an ONNX model."""
