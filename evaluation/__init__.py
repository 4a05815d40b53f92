"""The science behind Triangle: models, study designs, statistics and text metrics. It needs no Django."""
