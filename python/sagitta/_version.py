VERSION = "1.1.0"  # that of configure.ac
