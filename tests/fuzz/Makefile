# The libFuzzer targets. Use `make test-fuzz` in the project's root, for a short, seeded run.
# FUZZ_SECONDS=600 makes a long one, and FUZZ_CORPUS=folder also starts from your files.
# A finding is saved in build/fuzz; pass that file to the fuzzer beside it to repeat it.

OUT := build/fuzz
TARGETS := archives headers huffman inflate progressive regions video
FLAGS := -std=c++20 -O1 -gline-tables-only -Iinclude -Isrc -DFMT_SHARED -DHWY_COMPILE_ONLY_STATIC -march=native \
         -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

# A count of runs from one seed, with no addresses learnt from comparisons, tries the same inputs every time.
RUNS_archives := 20000
RUNS_headers := 100000
RUNS_huffman := 3000
RUNS_inflate := 2500
RUNS_progressive := 4000
RUNS_regions := 3000
RUNS_video := 10000
SEEDS_inflate := -deflate
SEEDS_video := -video
LENGTH = $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -use_cmp=0 -runs=$(RUNS_$*) -verbosity=0)

.PHONY: all
.SECONDARY:
all: $(TARGETS:%=run-%)

# AddressSanitizer before LLVM 18 cannot start under the widest address randomisation.
run-%: $(OUT)/% $(OUT)/seeds
	rm -rf $<-corpus && mkdir $<-corpus
	$$(setarch -R true 2>/dev/null && echo setarch -R) $< $(LENGTH) -max_len=4096 -timeout=60 -reload=0 \
	  -print_final_stats=1 -artifact_prefix=$<- $<-corpus $(OUT)/seeds$(SEEDS_$*) $(FUZZ_CORPUS)

# Each folder's files are compiled as one, which is several times faster. Highway's files include themselves.
SOURCES := $(sort $(shell find src/core src/codecs -name '*.cpp'))
ALONE := $(shell grep -l foreach_target $(SOURCES))
sources_in = $(filter-out $(ALONE),$(wildcard $(1)/*.cpp))
OBJECTS := $(patsubst %,$(OUT)/%folder.o,$(sort $(dir $(SOURCES)))) $(ALONE:%.cpp=$(OUT)/%.o)

$(TARGETS:%=$(OUT)/%): $(OUT)/%: $(OUT)/tests/fuzz/%.o $(OBJECTS)
	clang++ $(FLAGS) $^ -ljpeg -ldeflate -lwebp -lwebpdemux -lz -lhwy -lfmt -o $@

$(OUT)/%.o: %.cpp
	@mkdir -p $(@D)
	clang++ $(FLAGS) -MMD -MP -c $< -o $@

$(OUT)/%/folder.o: %
	@mkdir -p $(@D)
	clang++ $(FLAGS) -MMD -MP $(addprefix -include ,$(call sources_in,$*)) -c -x c++ /dev/null -o $@

$(OUT)/seeds: tests/fuzz/seeds.py
	.venv/bin/python $< $@
	@touch $@

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
