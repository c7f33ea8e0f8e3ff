VERSION = "0.1.0"  # that of configure.ac
