# The libFuzzer targets. Use `make test-fuzz` in the project's root, for a short, seeded run.
# FUZZ_SECONDS=600 makes a long one, and FUZZ_CORPUS=folder also starts from your files.
# A finding is saved in build/fuzz; pass that file to the fuzzer beside it to repeat it.

OUT := build/fuzz
TARGETS := archives headers huffman inflate progressive regions
FLAGS := -std=c++20 -O1 -gline-tables-only -Iinclude -Isrc -DHWY_COMPILE_ONLY_STATIC -march=native \
         -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

# A count of runs from one seed, with no addresses learnt from comparisons, tries the same inputs every time.
RUNS_archives := 20000
RUNS_headers := 100000
RUNS_huffman := 3000
RUNS_inflate := 2500
RUNS_progressive := 4000
RUNS_regions := 3000
SEEDS_inflate := -deflate
LENGTH = $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -use_cmp=0 -runs=$(RUNS_$*) -verbosity=0)

.PHONY: all
.SECONDARY:
all: $(TARGETS:%=run-%)

# AddressSanitizer before LLVM 18 cannot start under the widest address randomisation.
run-%: $(OUT)/% $(OUT)/seeds
	rm -rf $<-corpus && mkdir $<-corpus
	$$(setarch -R true 2>/dev/null && echo setarch -R) $< $(LENGTH) -max_len=4096 -timeout=60 -reload=0 \
	  -print_final_stats=1 -artifact_prefix=$<- $<-corpus $(OUT)/seeds$(SEEDS_$*) $(FUZZ_CORPUS)

objects = $(patsubst %,$(OUT)/%.o,$(1))
$(OUT)/archives: $(call objects,tests/fuzz/archives src/core/arena $(addprefix src/codecs/,files tar))
$(OUT)/headers: $(call objects,tests/fuzz/headers)
$(OUT)/archives $(OUT)/headers: $(call objects,$(addprefix src/core/,interruption process storage thread_pool) \
  $(addprefix src/codecs/,formats orientation) $(basename $(wildcard src/codecs/*/*.cpp src/codecs/*/*/*.cpp)))
$(OUT)/huffman: $(call objects,tests/fuzz/huffman $(addprefix src/codecs/jpeg/,layout scan))
$(OUT)/inflate: $(call objects,tests/fuzz/inflate src/codecs/png/inflater)
$(OUT)/progressive: $(call objects,tests/fuzz/progressive \
  $(addprefix src/codecs/jpeg/,layout scan $(addprefix progressive/,host_walk script upload)))
$(OUT)/regions: $(call objects,tests/fuzz/regions src/core/storage \
  $(addprefix src/codecs/jpeg/,baseline bit_reader host_scan layout libjpeg sample_rows scan vectors))
$(TARGETS:%=$(OUT)/%): $(call objects,$(addprefix src/codecs/jpeg/,header markers pillow_rules) $(addprefix src/core/,settings cores environment errors))
	clang++ $(FLAGS) $^ -ljpeg -ldeflate -lwebp -lwebpdemux -lz -lhwy -lfmt -o $@

$(OUT)/%.o: %.cpp
	@mkdir -p $(@D)
	clang++ $(FLAGS) -MMD -MP -c $< -o $@

$(OUT)/seeds: tests/fuzz/seeds.py
	.venv/bin/python $< $@
	@touch $@

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
