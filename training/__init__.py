"""Makes the weights and thresholds that gazed ships."""
