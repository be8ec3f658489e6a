"""Multiple imputation of the predictors, and the pooling of fits to completed data."""
