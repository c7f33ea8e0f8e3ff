VERSION = "1.0.0"  # that of configure.ac
