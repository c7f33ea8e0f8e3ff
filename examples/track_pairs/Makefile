# Set PKG_CONFIG_PATH to the lib/pkgconfig of Sagitta's installation.
CFLAGS ?= -O2 -Wall

track_pairs.so: track_pairs.c
	$(CC) $(CFLAGS) $(shell pkg-config --cflags sagitta) -fPIC -shared -o $@ $< -lm
