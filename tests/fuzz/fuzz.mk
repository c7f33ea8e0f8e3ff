# Builds the fuzzers with clang, from the top of the tree: make -f tests/fuzz/fuzz.mk OUT=FOLDER.
# Each is OUT/NAME/fuzz, with the core inside it and just its own plugins beside it.

OUT = build-fuzz
CC = clang
TARGETS = raw conditions csv chain event_file

PLUGIN_FOLDERS := $(patsubst %/plugin.c,%,$(wildcard plugins/*/*/plugin.c))
PIXELS = raw_directory unpack clusters rechits
raw_PLUGINS = unpack clusters rechits
conditions_PLUGINS = $(PIXELS)
csv_PLUGINS = hit_table calo_table tracker_tables field_table central_field
event_file_PLUGINS = $(PIXELS) event_file event_file_writer
chain_PLUGINS = $(notdir $(PLUGIN_FOLDERS))

PACKAGES := $(shell grep -oP '^PKG_CHECK_MODULES.*, \[\K[\w.-]+' configure.ac)
LIBS := $(shell pkg-config --libs $(PACKAGES)) -lm -ldl
CFLAGS := -std=c11 -fPIC -MMD -MP -ffp-contract=off -fno-math-errno -D_GNU_SOURCE \
	-DPACKAGE_VERSION='"0"' -I. -Icore/include -Icore/src -I$(OUT)/include \
	$(shell pkg-config --cflags $(PACKAGES))
SANITIZERS = -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
CHECKS = -O1 -gline-tables-only $(SANITIZERS) -fsanitize=fuzzer-no-link
AVX2 = -mavx2 -mbmi -mbmi2 -mpopcnt
AVX512 = $(AVX2) -mavx512f -mavx512vl -mavx512bw -mavx512dq

objects = $(patsubst %.c,$(OUT)/%.o,$(1))
CORE = $(filter-out %/device_cuda.c,$(wildcard core/src/*.c core/src/*/*.c))
COMMON = $(call objects,$(wildcard plugins/lib/*.c plugins/*/lib/*.c) tests/fuzz/fuzz.c \
	tests/support/commands.c tests/support/data_directory.c)
VECTOR_FILES := $(shell grep -l '^SG_VECTOR_METHOD' plugins/*/*/*.c)
vector_objects = $(foreach width,avx2 avx512,$(patsubst %.c,$(OUT)/%.$(width).o,$(1)))
plugin_sources = $(wildcard plugins/*/$(1)/*.c)
plugin_objects = $(call objects,$(plugin_sources)) \
	$(call vector_objects,$(filter $(plugin_sources),$(VECTOR_FILES)))

# Methods that no fuzzer calls are only there to be linked.
UNUSED = $(filter-out plugins/pixel/%,$(VECTOR_FILES) $(wildcard plugins/*/*/cpu.c))
$(call objects,$(UNUSED)) $(call vector_objects,$(UNUSED)): CHECKS = -O0

.PHONY: all $(TARGETS)
.SECONDARY:
.SECONDEXPANSION:
all: $(TARGETS)

$(TARGETS): %: $(OUT)/%/fuzz $$(addprefix $(OUT)/,$$(addsuffix .so,$$(%_PLUGINS)))
	@mkdir -p $(OUT)/$@/sagitta/plugins && cp -r chains $(OUT)/$@/sagitta/
	@ln -sf $($@_PLUGINS:%=../../../%.so) $(OUT)/$@/sagitta/plugins/

# Where the core parses nothing, tracing its edges would only take time.
$(OUT)/chain/fuzz $(OUT)/event_file/fuzz: $(call objects,$(CORE))
$(OUT)/raw/fuzz $(OUT)/conditions/fuzz $(OUT)/csv/fuzz: $(CORE:%.c=$(OUT)/%.untraced.o)
$(OUT)/%.untraced.o: CHECKS = -O1 -gline-tables-only $(SANITIZERS)
$(OUT)/raw/fuzz: $(call objects,$(filter-out %/plugin.c,$(wildcard plugins/io/raw_directory/*.c)))
$(OUT)/chain/fuzz $(OUT)/csv/fuzz: $(call objects,tests/fuzz/text_mutator.c)
$(OUT)/event_file/fuzz: $(call objects,tests/fuzz/hdf5_edits.c tests/plugins/io/sample_source.c \
	tests/support/jobs.c tests/support/events.c)

$(OUT)/%/fuzz: $(OUT)/tests/fuzz/%.o $(COMMON)
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -fsanitize=fuzzer -rdynamic -o $@ $^ $(LIBS)

$(OUT)/%.so: $$(call plugin_objects,%)
	$(CC) $(SANITIZERS) -shared -Wl,-Bsymbolic -o $@ $^

COMPILE = mkdir -p $(@D) && $(CC) $(CFLAGS) $(CHECKS) -c -o $@ $<
$(OUT)/%.o: %.c | $(OUT)/include
	$(COMPILE)
$(OUT)/%.untraced.o: %.c | $(OUT)/include
	$(COMPILE)
$(OUT)/%.avx2.o: %.c | $(OUT)/include
	$(COMPILE) -DSG_VECTOR_BITS=256 $(AVX2)
$(OUT)/%.avx512.o: %.c | $(OUT)/include
	$(COMPILE) -DSG_VECTOR_BITS=512 $(AVX512)

$(OUT)/include:
	mkdir -p $@/sagitta && ln -s $(CURDIR)/schemas $(CURDIR)/kernels $@/sagitta/

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
