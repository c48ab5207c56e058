"""The files of an output folder: runs, failures, locks and logs."""
