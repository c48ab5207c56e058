"""The steps that `regimes import` shares between all file formats."""
